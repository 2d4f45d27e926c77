score: 50
errors: [requirement]
fails_on_gpu: [n = 4096 on the GPU]
