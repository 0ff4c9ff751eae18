// SPDX-License-Identifier: GPL-2.0-or-later
/* Run this in the build folder. */
#include "../groups.h"
#include "command.h"

int main(void)
{
	static const struct group groups[] = {
		{ "check", add_check_tests },
		{ "doctor", add_doctor_tests },
		{ "enable", add_enable_tests },
		{ "inspect", add_inspect_tests },
		{ "installed", add_installed_tests },
		{ "report", add_report_tests },
		{ "run", add_run_tests },
		{ "usage", add_usage_tests },
		{ "wait", add_wait_tests },
		{ 0 },
	};

	return run_groups(groups, scratch_create, scratch_remove);
}
