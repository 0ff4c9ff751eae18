// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

void add_script_tests(TCase *tests)
{
	(void)tests;
}
