// A barrier whose id is in a register makes the cubin claim all 16.
__global__ void any_barrier(int id)
{
    asm volatile("barrier.sync %0;" ::"r"(id));
}
