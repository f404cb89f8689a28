# The probes measure the device, so they are optimised in every kind of build.
set_source_files_properties(calibrate/cpu.c PROPERTIES
  COMPILE_OPTIONS "-O2;-ffp-contract=fast;-fno-sanitize=all")

if(SOL_HAS_CUDA)
  sol_embed_kernels(probe_kernels calibrate/cuda/probes.cu calibrate/cuda/gpu.c)
  set_source_files_properties(calibrate/cuda/products.c PROPERTIES
    COMPILE_DEFINITIONS SOL_CUDA_LIBRARIES="${SOL_CUDA_INCLUDE}/../lib64")
  set_source_files_properties(calibrate/calibrate.c PROPERTIES COMPILE_DEFINITIONS SOL_GPU_PROBES)
endif()
