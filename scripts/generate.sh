#!/usr/bin/env bash
# Stage 4: translates the test set into OUT/hypotheses.txt, with the averaged checkpoint if there is
# one. Flags go to fairseq-generate.
# shellcheck source=scripts/stage-arguments.sh
source "$(dirname "${BASH_SOURCE[0]}")/stage-arguments.sh"

recipe_setting kept
# Where the rate falls to zero, the last model translates better than that of the lowest loss.
if [[ $RECIPE == fast ]]; then single=last; else single=best; fi
model=$out/checkpoints/checkpoint_average.pt
[[ -f $model ]] || model=$out/checkpoints/checkpoint_$single.pt

make_scratch
# --bpe volt joins the subwords, and undoes Moses if the data-bin says that it was used.
fairseq-generate "$out/bin" --source-lang "$src" --target-lang "$tgt" --path "$model" \
    --user-dir "$(fairseq-curriculum user-dir)" --bpe volt --volt-vocab "$(model_vocabulary)" \
    --results-path "$scratch" --beam 4 --max-len-a 1.5 --max-len-b 10 --num-workers 0 "$@"
# fairseq prints "D-<line number> <score> <text>", in order of length.
LC_ALL=C grep -a '^D-' "$scratch"/generate-*.txt | LC_ALL=C sort -s -t- -k2,2n | cut -f3 \
    >"$scratch/hypotheses.txt"
mv -- "$scratch/hypotheses.txt" "$out/"
