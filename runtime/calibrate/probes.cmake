# The probes measure the device, so they are optimised in every kind of build.
set_source_files_properties(calibrate/cpu.c PROPERTIES
  COMPILE_OPTIONS "-O2;-ffp-contract=fast;-fno-sanitize=all")

if(SOL_HAS_CUDA)
  set(probes ${CMAKE_CURRENT_LIST_DIR}/cuda/probes.cu)
  set(probes_ptx ${CMAKE_CURRENT_BINARY_DIR}/probes.ptx)
  add_custom_command(OUTPUT ${probes_ptx} DEPENDS ${probes} VERBATIM
    COMMAND ${SOL_NVCC} -ptx -arch=compute_75 -Werror all-warnings ${probes} -o ${probes_ptx})
  set_source_files_properties(calibrate/cuda/gpu.c PROPERTIES
    OBJECT_DEPENDS ${probes_ptx} COMPILE_DEFINITIONS SOL_PROBES_PTX="${probes_ptx}")
  set_source_files_properties(calibrate/cuda/products.c PROPERTIES
    COMPILE_DEFINITIONS SOL_CUDA_LIBRARIES="${SOL_CUDA_INCLUDE}/../lib64")
  set_source_files_properties(calibrate/calibrate.c PROPERTIES COMPILE_DEFINITIONS SOL_GPU_PROBES)
endif()
