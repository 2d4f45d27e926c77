score: 100
warnings: [api-error, leak]
