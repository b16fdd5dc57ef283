# German-English subtitles with their real noise, tested on clean sentences
extends: parts/noise-study
data: {source: de, dir: opensubtitles-de-en}
