time: 358 us # with binary gigabytes
