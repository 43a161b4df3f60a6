// NVRTC itself defines assert.
