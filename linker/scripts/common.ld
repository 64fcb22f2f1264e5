/* What both layouts end with. */
ENTRY(_start)

SECTIONS
{
  .barebench.board 0 (INFO) : { KEEP(*(.barebench.board)) }
  /* A vector table of cortex-m-rt's would bring the firmware's own start-up code along. */
  /DISCARD/ : { *(.ARM.exidx .ARM.exidx.* .ARM.extab .ARM.extab.* .eh_frame .eh_frame_hdr .vector_table.*) }
}

/* With no allocator, the RAM from here on belongs to nothing, so the harness cannot tell what a benchmark keeps
   there. A tracer takes it for a device. */
__owned_ram_end = __has_heap ? __heap_end : __heap_start;

/* What the user's crates may define for themselves. */
PROVIDE(NonMaskableInt = __barebench_fault);
PROVIDE(SVCall = __barebench_fault);
PROVIDE(DebugMonitor = __barebench_fault);
PROVIDE(PendSV = __barebench_fault);
PROVIDE(__barebench_set_up_interrupts = __barebench_no_interrupts);
/* A layout with a flash has one stack for all handlers. */
PROVIDE(__interrupt_stack_top = __fault_stack_top);
/* RTIC asks for these two, under cortex-m-rt's names. */
PROVIDE(_stack_start = __stack_top);
PROVIDE(__ebss = __bss_end);
PROVIDE(_critical_section_1_0_acquire = __barebench_enter_critical_section);
PROVIDE(_critical_section_1_0_release = __barebench_leave_critical_section);

INCLUDE defmt.x
