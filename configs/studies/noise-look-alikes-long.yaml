# noise-look-alikes in a run of many passes
extends: [noise-look-alikes, parts/long-run]
