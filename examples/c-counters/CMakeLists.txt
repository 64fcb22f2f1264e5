# The same firmware as the Makefile's: cmake -B build && cmake --build build
cmake_minimum_required(VERSION 3.20)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(firmware C)

set(BAREBENCH "${CMAKE_SOURCE_DIR}/../.." CACHE PATH "A checkout of barebench")
set(RUST_BUILD "${CMAKE_BINARY_DIR}/rust" CACHE PATH "Where cargo builds")
set(RUST_TARGET thumbv7m-none-eabi)
set(LIBRARY "${RUST_BUILD}/${RUST_TARGET}/small/libbarebench_capi.a")

add_custom_target(barebench_cargo BYPRODUCTS "${LIBRARY}" VERBATIM
    COMMAND cargo build --manifest-path "${BAREBENCH}/Cargo.toml" --package barebench-capi --profile small
        --target ${RUST_TARGET} --target-dir "${RUST_BUILD}")
add_library(barebench STATIC IMPORTED)
set_target_properties(barebench PROPERTIES
    IMPORTED_LOCATION "${LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${BAREBENCH}/crates/capi/include")
add_dependencies(barebench barebench_cargo)

add_executable(firmware.elf main.c ../c/startup.c)
target_compile_options(firmware.elf PRIVATE -mcpu=cortex-m3 -mthumb -O2 -ffreestanding)
target_link_options(firmware.elf PRIVATE -mcpu=cortex-m3 -mthumb -nostdlib
    -T "${CMAKE_SOURCE_DIR}/../c/firmware.ld" -Wl,--gc-sections,-z,noexecstack)
target_link_libraries(firmware.elf barebench gcc)
