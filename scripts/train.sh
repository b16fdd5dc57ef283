#!/usr/bin/env bash
# Stage 3: trains a small Transformer into OUT/checkpoints, or resumes. Flags go to fairseq-train, and win.
# CURRICULUM names a difficulty, or none. RANKS=N trains in N processes.
# RECIPE is fast, for Muon, a rate that falls to zero and embeddings from the corpus, or stock, for Adam.
# AVERAGE=N keeps the last N checkpoints, 100 updates apart, for average.sh.
# shellcheck source=scripts/stage-arguments.sh
source "$(dirname "${BASH_SOURCE[0]}")/stage-arguments.sh"

setting MODEL_DIM 128
setting CURRICULUM rarity new
recipe_setting new

task=(--user-dir "$(fairseq-curriculum user-dir)" --task translation_curriculum)
case $CURRICULUM in
    none)
        flags=(--task translation)
        # The embeddings need our task, which ranks nothing without a --curriculum flag.
        if [[ $RECIPE == fast ]]; then flags=("${task[@]}"); fi
        ;;
    rarity) flags=("${task[@]}" --curriculum-difficulty rarity --curriculum-competence sqrt --curriculum-steps 800) ;;
    *) flags=("${task[@]}" --curriculum-difficulty "$CURRICULUM") ;;
esac
case $RECIPE in
    stock)
        flags+=(--optimizer adam --adam-betas '(0.9, 0.98)')
        flags+=(--lr 0.003 --lr-scheduler inverse_sqrt --warmup-updates 500)
        ;;
    fast) flags+=(--optimizer muon --lr-scheduler linear_decay --init-embeddings corpus) ;;
    *) fail "RECIPE must be stock or fast, not $RECIPE" ;;
esac
for side in encoder decoder; do
    flags+=("--$side-layers" 3 "--$side-embed-dim" "$MODEL_DIM" "--$side-ffn-embed-dim" $((2 * MODEL_DIM)))
    flags+=("--$side-attention-heads" 4 "--$side-normalize-before")
done
if ((AVERAGE)); then flags+=(--save-interval-updates 100 --keep-interval-updates "$AVERAGE"); fi

command=(fairseq-train)
if ((RANKS > 1)); then
    command=("$python" -m torch.distributed.run --standalone --local-addr 127.0.0.1)
    command+=(--nproc-per-node "$RANKS" --no-python fairseq-train)
    if [[ " $* " == *" --cpu "* ]] || ! "$python" -c 'import torch; exit(not torch.cuda.is_available())'; then
        flags+=(--cpu --distributed-backend gloo)
    fi
fi

remember CURRICULUM RECIPE
rm -f -- "$out/checkpoints/checkpoint_average.pt"  # It would be out of date.
"${command[@]}" "$out/bin" --source-lang "$src" --target-lang "$tgt" --save-dir "$out/checkpoints" \
    --arch transformer --share-all-embeddings "${flags[@]}" \
    --criterion label_smoothed_cross_entropy --label-smoothing 0.1 --dropout 0.1 \
    --max-tokens 1024 --max-update 3500 --skip-invalid-size-inputs-valid-test \
    --no-epoch-checkpoints --num-workers 0 --log-format simple "$@"
