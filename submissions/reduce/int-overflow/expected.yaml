score: 90
fails_on_gpu: [Large N on the GPU]
