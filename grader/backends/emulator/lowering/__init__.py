"""From a PTX function to an LLVM function that runs some lanes of one warp."""
