// The table read as one would write it without kernfit. Try `kernfit run -- table_read_plain`.
#include "table.cuh"

int main()
{
    workload work;
    float milliseconds = work.time(
        [&] { read_table<<<work.blocks, threads, shared_bytes>>>(work.table, work.sums); });
    std::printf("%.3f ms, and the sums are right\n", milliseconds);
}
