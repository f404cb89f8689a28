# Folders named cuda need the toolkit's headers; the files no_cuda.c stand in for them otherwise.
# Nothing of CUDA is linked: the driver, CUPTI and NVML are loaded when first needed.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM sources cli/main.c)

if(SOL_CUDA)
  find_program(SOL_NVCC nvcc PATHS /usr/local/cuda/bin)
endif()
if(SOL_CUDA AND SOL_NVCC)
  file(REAL_PATH ${SOL_NVCC} nvcc)
  cmake_path(GET nvcc PARENT_PATH bin)
  set(roots ${bin}/.. ${bin}/../extras/CUPTI /usr/local/cuda /usr/local/cuda/extras/CUPTI)
  find_path(SOL_CUDA_INCLUDE cuda.h HINTS ${roots} PATH_SUFFIXES include)
  find_path(SOL_CUPTI_INCLUDE cupti.h HINTS ${roots} PATH_SUFFIXES include)
  find_library(SOL_CUPTI_LIBRARY cupti HINTS ${roots} PATH_SUFFIXES lib64 lib)
endif()

if(SOL_CUDA AND SOL_NVCC AND SOL_CUDA_INCLUDE AND SOL_CUPTI_INCLUDE AND SOL_CUPTI_LIBRARY)
  set(SOL_HAS_CUDA ON CACHE INTERNAL "")
  list(REMOVE_ITEM sources device/no_cuda.c worker/no_cuda.c)
else()
  set(SOL_HAS_CUDA OFF CACHE INTERNAL "")
  list(FILTER sources EXCLUDE REGEX /cuda/)
  message(STATUS "Building without nvcc and CUPTI: solrun will run on the CPU only")
endif()

add_library(runtime STATIC ${sources})
target_link_libraries(runtime PUBLIC solar PkgConfig::SECCOMP Threads::Threads ${CMAKE_DL_LIBS})

sol_embed_bridge(runtime)

# The worker's code once more, for Python to load. Python brings no sanitizer's runtime.
set(worker_sources ${sources})
list(FILTER worker_sources INCLUDE REGEX "^(worker/|timer/|host/confine|device/cuda/driver)")
add_library(solworker MODULE ${worker_sources})
set_target_properties(solworker PROPERTIES C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/sol)
target_include_directories(solworker PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(solworker PRIVATE -fno-sanitize=all)
target_link_options(solworker PRIVATE -fno-sanitize=all -Wl,--no-undefined)
target_link_libraries(solworker PRIVATE PkgConfig::SECCOMP Threads::Threads ${CMAKE_DL_LIBS} m)

if(SOL_HAS_CUDA)
  set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/device/cuda/kernels.cu)
  set(ptx ${CMAKE_CURRENT_BINARY_DIR}/kernels.ptx)
  add_custom_command(OUTPUT ${ptx} DEPENDS ${kernels} device/elements.h VERBATIM
    COMMAND ${SOL_NVCC} -ptx -arch=compute_75 -Werror all-warnings -I${PROJECT_SOURCE_DIR}
            ${kernels} -o ${ptx})
  set_source_files_properties(device/cuda/cuda.c PROPERTIES OBJECT_DEPENDS ${ptx})
  cmake_path(GET SOL_CUPTI_LIBRARY PARENT_PATH cupti_folder)

  set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/worker/cuda/kernels.cu)
  set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/worker_kernels.fatbin)
  add_custom_command(OUTPUT ${fatbin} DEPENDS ${kernels} worker/handover.h worker/cuda/hold.h VERBATIM
    COMMAND ${SOL_NVCC} -fatbin -arch=all-major -Wno-deprecated-gpu-targets -Werror all-warnings
            -I${PROJECT_SOURCE_DIR} ${kernels} -o ${fatbin})
  add_custom_target(worker_kernels DEPENDS ${fatbin})
  set_source_files_properties(worker/cuda/backend.c PROPERTIES OBJECT_DEPENDS ${fatbin})

  foreach(target runtime solworker)
    add_dependencies(${target} worker_kernels)
    target_compile_definitions(${target} PRIVATE SOL_JUDGE_PTX="${ptx}"
      SOL_WORKER_KERNELS="${fatbin}" SOL_CUPTI_FOLDER="${cupti_folder}")
    target_include_directories(${target} SYSTEM PUBLIC ${SOL_CUDA_INCLUDE} ${SOL_CUPTI_INCLUDE})
  endforeach()
endif()

include(calibrate/probes.cmake)

file(GLOB commands CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/cli/commands cli/commands/*.c)
list(TRANSFORM commands REPLACE "(.*)\\.c" "COMMAND(\\1)\n")
list(JOIN commands "" commands)
file(CONFIGURE OUTPUT commands.inc CONTENT "${commands}")

add_executable(solrun cli/main.c)
target_include_directories(solrun PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(solrun PRIVATE runtime)
add_dependencies(solrun solworker)
