# Firmware for an STM32F411 that is held to a budget by `ctest`. It needs arm-none-eabi-gcc and barebench.
cmake_minimum_required(VERSION 3.20)

set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(firmware C)

# The archive has bin/ and include/ side by side.
find_program(BAREBENCH barebench REQUIRED)
cmake_path(GET BAREBENCH PARENT_PATH BAREBENCH_BIN)

set(CORE -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16)
add_executable(firmware.elf main.c ../c/startup.c)
target_include_directories(firmware.elf PRIVATE ${BAREBENCH_BIN}/../include)
target_compile_options(firmware.elf PRIVATE ${CORE} -O2 -g -Wall -Wextra -ffreestanding)
target_link_options(firmware.elf PRIVATE ${CORE} -nostdlib -T${CMAKE_SOURCE_DIR}/stm32f411.ld)

enable_testing()
add_test(
    NAME budget
    COMMAND ${BAREBENCH} measure $<TARGET_FILE:firmware.elf> --board stm32f411 --clock 100MHz
            --function fir --by fir=arg2 --span control --limit time=500us --limit stack-depth=128
)
