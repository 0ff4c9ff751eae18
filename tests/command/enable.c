// SPDX-License-Identifier: GPL-2.0-or-later
/* mpiguard enable and disable: what they do to the files. */
#include "command.h"

#define SNAPSHOT "find etc -type f -printf '%p %m %u\\n' -exec cat {} + | sort"

static void remember_files(void)
{
	run(0, SNAPSHOT " >before");
}

static void files_are_unchanged(void)
{
	run(0, SNAPSHOT " | diff before -");
}

START_TEST(a_missing_file_and_a_drop_in_are_made_whatever_the_umask)
{
	run(0, "umask 077; mpiguard enable check=WARN");
	says_times(2, "created ");
	run(0,
	    "cd etc; [[ $(<plugstack.conf) == \"include $PWD/plugstack.conf.d/mpiguard.conf\" &&\n"
	    "$(<plugstack.conf.d/mpiguard.conf) == \"optional $PLUGIN check=warn\" ]] &&\n"
	    "stat -c %a plugstack.conf plugstack.conf.d plugstack.conf.d/*");
	says_only("644\n755\n644\n");
}

START_TEST(disable_restores_every_other_line_and_the_mode)
{
	run(0,
	    "printf '# site\\r\\n\\n  optional /no/other.so a=b   # why\\n' >etc/plugstack.conf\n"
	    "chmod 664 etc/plugstack.conf");
	remember_files();
	run(0, "mpiguard enable && stat -c mode=%a etc/plugstack.conf && mpiguard disable");
	says("mode=664");
	says("removed ");
	files_are_unchanged();
}

START_TEST(a_last_line_without_a_newline_stays_a_line)
{
	run(0, "printf '# last' >etc/plugstack.conf; mpiguard enable >log && head -n 1 "
	       "etc/plugstack.conf");
	says_only("# last\n");
}

START_TEST(an_existing_include_is_used)
{
	run(0,
	    "echo 'include drop/*.conf' >etc/plugstack.conf; mpiguard enable --required >log &&\n"
	    "cat etc/plugstack.conf && ls -A etc/drop && cut -d' ' -f1 etc/drop/*");
	says_only("include drop/*.conf\nmpiguard.conf\nrequired\n");
}

START_TEST(a_line_is_changed_in_place_through_a_link_and_its_duplicate_goes)
{
	run(0, "printf 'optional %s # ours\\n' $PLUGIN $PLUGIN >real; ln -s ../real "
	       "etc/plugstack.conf\n"
	       "mpiguard enable pmi=off >log && test -L etc/plugstack.conf && cat real");
	says_times(1, "spank_mpiguard.so");
	says("spank_mpiguard.so pmi=off # ours\n");
}

START_TEST(many_runs_at_once_add_one_line)
{
	run(0, "for i in 1 2 3 4 5 6; do mpiguard enable & done; wait");
	says_times(5, "nothing to change");
	run(0, "grep -r spank_ etc");
	says_times(1, "spank_mpiguard.so");
}

START_TEST(dry_run_shows_the_change_and_makes_none)
{
	run(0, "echo optional $PLUGIN >etc/plugstack.conf");
	remember_files();
	run(0, "mpiguard enable --dry-run check=off >log && mpiguard disable --dry-run >>log &&\n"
	       "sed \"s,$PLUGIN,PLUGIN,; s,$HOME/,,\" log");
	says_times(2, "would have changed etc/plugstack.conf");
	says("  + optional PLUGIN check=off\n");
	says_times(2, "  - optional PLUGIN\n");
	files_are_unchanged();
}

START_TEST(plugstackconfig_is_followed_through_an_include)
{
	run(0, "echo 'Include more.conf' >>etc/slurm.conf\n"
	       "echo 'plugstackconfig = \"site.spank\" # ours' >etc/more.conf\n"
	       "mpiguard enable && test -e etc/site.spank.d/mpiguard.conf");
}

START_TEST(a_configless_cluster_gets_the_line_in_the_file_that_slurm_ships)
{
	run(0, "echo SlurmctldParameters=enable_configless >>etc/slurm.conf\n"
	       "mpiguard enable && grep -q spank_mpiguard.so etc/plugstack.conf");
	says("scontrol reconfigure");
}

START_TEST(windows_line_ends_that_spare_the_plugin_are_a_warning)
{
	run(0, "printf 'optional %s\\r\\n' $PLUGIN >etc/plugstack.conf; mpiguard enable");
	never_says("mpiguard:");
	run(0, "printf '\\r\\n' >>etc/plugstack.conf; mpiguard enable");
	says("warning: ");
	says("plugstack.conf:2: Slurm misreads Windows line ends");
}

START_TEST(a_bare_name_stays_and_the_file_in_plugindir_is_checked)
{
	run(0, "mv spank_mpiguard.so plugins\n"
	       "echo optional spank_mpiguard.so mode=observe >etc/plugstack.conf\n"
	       "mpiguard enable check=warn >log && cat etc/plugstack.conf");
	says_only("optional spank_mpiguard.so check=warn\n");
	run(1, "RELEASE=21.08 mpiguard enable");
	says("/plugins/spank_mpiguard.so was built for Slurm");
	run(0, "mv plugins/spank_mpiguard.so .; mpiguard enable >log &&\n"
	       "[[ $(<etc/plugstack.conf) == \"optional $PLUGIN\" ]]");
}

START_TEST(a_new_line_is_bare_only_if_this_build_is_in_plugindir)
{
	run(0, "cp spank_mpiguard.so plugins; echo PluginDir=$PWD/plugins:$PWD >etc/slurm.conf\n"
	       "mpiguard enable");
	never_says("optional spank_");
	run(0, "rm plugins/spank_mpiguard.so; mpiguard enable");
	says("nothing to change");
	run(0, "mpiguard disable >log && mpiguard enable");
	says("+ optional spank_mpiguard.so\n");
}

static const struct {
	const char *preparation;
	struct refusal refusal;
} refusals[] = {
	{ ":", { "mpiguard enable check=maybe", 2, "enforce, warn, off" } },
	{ "echo optional $PLUGIN >etc/plugstack.conf; chmod 555 etc",
	  { "mpiguard enable check=off", 1, "Permission denied" } },
	{ ":", { "RELEASE=21.08 mpiguard enable --required", 1, "[plugin-stale]" } },
	{ "rm spank_mpiguard.so", { "mpiguard enable", 1, "[plugin-missing]" } },
	{ "echo '# site' >etc/plugstack.conf",
	  { "HELP=broken mpiguard enable", 1, "every file is as it was" } },
	{ ":", { "HELP=Usage mpiguard enable", 1, "srun does not load the plugin" } },
	{ "printf 'include drop/*\\r\\n' >etc/plugstack.conf",
	  { "HELP=Usage mpiguard enable", 1,
	    "plugstack.conf:1: Slurm misreads Windows line ends" } },
	{ "printf 'a\\0' >etc/plugstack.conf", { "mpiguard enable", 1, "NUL byte" } },
	{ "mkdir etc/plugstack.conf", { "mpiguard disable", 1, "cannot read" } },
	{ "mkdir etc/plugstack.conf.d; echo optional /x.so >etc/plugstack.conf.d/mpiguard.conf",
	  { "mpiguard enable", 1, "move it away first" } },
	{ "mkdir etc/conf-cache; cp etc/slurm.conf etc/conf-cache",
	  { "SLURM_CONF=etc/conf-cache/slurm.conf mpiguard enable", 1,
	    "run this on the controller" } },
};

START_TEST(a_refusal_leaves_every_file_as_it_was)
{
	const struct refusal *refusal = &refusals[_i].refusal;

	run(0, refusals[_i].preparation);
	remember_files();
	run(refusal->status, refusal->script);
	says(refusal->text);
	files_are_unchanged();
	run(0, "chmod 755 etc");
}

void add_enable_tests(TCase *tests)
{
	tcase_add_test(tests, a_missing_file_and_a_drop_in_are_made_whatever_the_umask);
	tcase_add_test(tests, disable_restores_every_other_line_and_the_mode);
	tcase_add_test(tests, a_last_line_without_a_newline_stays_a_line);
	tcase_add_test(tests, an_existing_include_is_used);
	tcase_add_test(tests, a_line_is_changed_in_place_through_a_link_and_its_duplicate_goes);
	tcase_add_test(tests, many_runs_at_once_add_one_line);
	tcase_add_test(tests, dry_run_shows_the_change_and_makes_none);
	tcase_add_test(tests, plugstackconfig_is_followed_through_an_include);
	tcase_add_test(tests, a_configless_cluster_gets_the_line_in_the_file_that_slurm_ships);
	tcase_add_test(tests, windows_line_ends_that_spare_the_plugin_are_a_warning);
	tcase_add_test(tests, a_bare_name_stays_and_the_file_in_plugindir_is_checked);
	tcase_add_test(tests, a_new_line_is_bare_only_if_this_build_is_in_plugindir);
	add_table_test(tests, a_refusal_leaves_every_file_as_it_was, refusals);
}
