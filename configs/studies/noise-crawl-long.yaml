# noise-crawl in a run of many passes
extends: [noise-crawl, parts/long-run]
