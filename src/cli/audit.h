/* What `run` and `report` share. */
#ifndef KF_CLI_AUDIT_H
#define KF_CLI_AUDIT_H

#include "cli/cli.h"
#include "report/audit.h"

#define CLI_FAIL_ON "error|warning|note|never"

/* Whether the audit has a finding as severe as --fail-on, which defaults to `error`. With the flag
 * given, a process that could not be watched fails too: nothing is known about it. */
static inline bool cli_audit_fails(const cli_args *args, const kf_audit *audit)
{
    int32_t least = KF_ERROR - cli_choice(args, "fail-on");
    return least >= KF_NOTE &&
           (audit->worst >= least || (cli_has(args, "fail-on") && kf_audit_is_blind(audit)));
}

#endif
