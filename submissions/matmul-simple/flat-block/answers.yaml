loads: 16
ratio: 1 # 32 loads for 16 multiplications and 16 additions
