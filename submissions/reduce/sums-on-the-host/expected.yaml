score: 15
errors: [requirement]
fails_on_gpu: [Large N on the GPU]
