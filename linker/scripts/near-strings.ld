/* defmt numbers its messages by addresses near 0, which position-relative code past 2 GiB cannot
   reach. Only the low 16 bits are sent, so they can lie just past the RAM instead. */
SECTIONS
{
  .defmt.near __ram_end : { . += 1; *(.defmt.prim.*) *(.defmt.*) KEEP(*(.defmt.end .defmt.end.*)) } :NONE
}
