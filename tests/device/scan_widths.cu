// Every width, form and kind of group against a CPU reference, for the type VALUE and the operator
// OPERATOR. The build makes one program for each pair.
#include "scan_trials.cuh"

#define TEXT_OF(name) #name
#define TEXT(name) TEXT_OF(name)

int main()
{
    support::require_gpu();
    trials<VALUE, OPERATOR> all;
    all.add_fixed_widths(std::make_integer_sequence<unsigned, 32>());
    all.add_other_groups();
    all.run(TEXT(VALUE));
    return support::summary();
}
