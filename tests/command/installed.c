// SPDX-License-Identifier: GPL-2.0-or-later
/* What is installed beside the command: completion, man pages and the plugin. */
#include "command.h"

START_TEST(bash_completes_commands_options_and_arguments)
{
	copy_in(MG_SOURCE_DIR "/contrib/completion/mpiguard", "completion");
	run(0, ". ./completion\n"
	       "try() { COMP_WORDS=(mpiguard \"$@\") COMP_CWORD=$#; _mpiguard; echo "
	       "${COMPREPLY[*]}; }\n"
	       "try d; try check --d; try wait --h; try enable mo");
	says_only("doctor disable\n--deep\n--hostfile --help\nmode=active mode=observe\n");
}

static void copy_man_pages(void)
{
	copy_in("docs/mpiguard.1", "mpiguard.1");
	copy_in("docs/spank_mpiguard.8", "spank_mpiguard.8");
}

START_TEST(man_pages_are_well_formed)
{
	copy_man_pages();
	run(1, "grep @ *.[18]");
	/* A minimal system has no man, or a script in its place that only prints a notice. */
	run(0, "! type man &>/dev/null || MANWIDTH=100 man --warnings -l *.[18] 2>&1 >/dev/null");
	says_only("");
}

START_TEST(man_pages_name_every_command_option_and_setting)
{
	copy_man_pages();
	run(0, "for command in $(mpiguard --help | awk '/^  [a-z]/ { print $1 }'); do\n"
	       "  echo $command; mpiguard $command --help | grep -o '^  --[a-z-]*'\n"
	       "done >words\n"
	       "echo --mpi-{bootstrap,check,library,explain} >>words\n"
	       "strings bin/mpiguard | grep -x 'MPIGUARD_[A-Z]*' >>words; cat words");
	says("--hostfile");
	says("MPIGUARD_CHECK");
	run(0, "sed 's/\\\\-/-/g' *.[18] >pages\n"
	       "for word in $(<words); do grep -qFe $word pages || echo $word; done");
	says_only("");
}

/* Before glibc 2.34, libpthread and librt are parts of libc with files of their own. */
START_TEST(the_plugin_links_libc_alone)
{
	run(0, "readelf -d spank_mpiguard.so | grep NEEDED |\n"
	       "grep -Ev 'ld-linux|libpthread|librt|lib(a|ub)san'");
	says_times(1, "NEEDED");
	says("libc.so");
}

START_TEST(the_plugin_exports_spanks_symbols_alone)
{
	run(0, "nm -D --defined-only spank_mpiguard.so | awk '{ print $3 }' | tee symbols");
	says("slurm_spank_init");
	run(1, "grep -Ev '^(slurm_spank_|plugin_|spank_plugin_)' symbols");
}

START_TEST(the_command_links_neither_slurm_nor_pmix)
{
	run(0, "ldd bin/mpiguard | awk '{ print $1 }'");
	says("libc.so");
	never_says("slurm");
	never_says("pmix");
}

void add_installed_tests(TCase *tests)
{
	tcase_add_test(tests, bash_completes_commands_options_and_arguments);
	tcase_add_test(tests, man_pages_are_well_formed);
	tcase_add_test(tests, man_pages_name_every_command_option_and_setting);
	tcase_add_test(tests, the_plugin_links_libc_alone);
	tcase_add_test(tests, the_plugin_exports_spanks_symbols_alone);
	tcase_add_test(tests, the_command_links_neither_slurm_nor_pmix);
}
