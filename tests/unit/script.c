// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include "mpiguard/resolve.h"

#include <string.h>

#define UNKNOWN MG_UNKNOWN_TEXT
#define LOCAL MG_LOCAL_RANK_TEXT
#define ARGUMENTS "/usr/bin/wrap app a~b"
#define ENVIRONMENT "HOME=/h TWO=x~y EMPTY= LD_LIBRARY_PATH=/l SLURM_LOCALID=0 SLURM_JOB_ID=7"

static const char *joined(const char *const *items)
{
	struct mg_list list = { .pool = &pool };

	mg_list_extend(&list, items);
	return mg_join(&list, "|");
}

static const struct {
	const char *source;
	const char *command;
	const char *name;
	const char *value;
} wrappers[] = {
	{ "#!/bin/bash\n# not $SLURM_PROCID\r\nexport CUDA_VISIBLE_DEVICES=$SLURM_LOCALID\nexec $*",
	  "app|a|b", "CUDA_VISIBLE_DEVICES", LOCAL },
	{ "case $SLURM_LOCALID in\n0|1) n=0 ;;\n(*) n=1\nesac\nnumactl -N $n \"$@\"\nexit $?",
	  "numactl|-N|" LOCAL "|app|a b", "n", NULL },
	{ "c=(0 1\n2); l=$OMPI_COMM_WORLD_LOCAL_RANK; taskset -c ${c[l]} $1 ${c[0]} ${#c[@]}",
	  "taskset|-c|" LOCAL "|app|" UNKNOWN "|" UNKNOWN, NULL, NULL },
	{ "d=$(dirname $0)\nif [ -z \"$LD_LIBRARY_PATH\" ]; then LD_LIBRARY_PATH=$d\nelse\n"
	  "LD_LIBRARY_PATH=$d:$LD_LIBRARY_PATH; fi\nexec \"$d/`basename $0`.bin\" ${1+\"$@\"}",
	  "/usr/bin/wrap.bin|app|a b", "LD_LIBRARY_PATH", "/usr/bin:/l" },
	{ "[[ -d /x && -d /y ]] && LD_LIBRARY_PATH=/x:$LD_LIBRARY_PATH; app", "app",
	  "LD_LIBRARY_PATH", "/x:/l:" UNKNOWN },
	{ "set -euo pipefail; [ $# -gt 0 ] || { echo usage >&2; exit 1; }; shift; \"$@\" >log",
	  "a b", NULL, NULL },
	{ "ulimit -s unlimited && TWO=1 B=$TWO app $TWO", "app|x|y", "B", "1" },
	{ "export G=$((SLURM_LOCALID % $(nvidia-smi -L | wc -l))); app $(nproc) *.in",
	  "app|" UNKNOWN "|" UNKNOWN ".in", "G", LOCAL },
	{ "unset TWO; TWO=1; app $SLURM_JOB_ID $SLURM_NTASKS", "app|7|" UNKNOWN, "TWO", NULL },
	{ "app $(cd -- \"${0%/*}/..\" >/dev/null && pwd) $(readlink -f /usr/.) $(dirname a)",
	  "app|/usr|/usr|.", NULL, NULL },
	{ "declare -x P=~/a:~/b; app \\\n ~ '$x' \"\" $EMPTY a\\ b \"\\a\\$\"",
	  "app|/h|$x||a b|\\a$", "P", "/h/a:/h/b" },
	{ "app \"${N:-\"/a b\"}\" ${N-c d} ${EMPTY-e} ${TWO:+\"$TWO\"} ${N:=f} $N ${0##*/} \"$*\" "
	  "x\"$@\"y",
	  "app|/a b|c|d|x y|f|f|wrap|app a b|xapp|a by", NULL, NULL },
};

START_TEST(a_wrapper_is_followed)
{
	struct mg_env env = env_of(ENVIRONMENT);
	struct mg_script script = mg_read_script(wrappers[_i].source, words(ARGUMENTS), &env);

	ck_assert_int_eq(script.stop, MG_FOLLOWED);
	ck_assert_str_eq(joined(script.command), wrappers[_i].command);
	if (wrappers[_i].name)
		ck_assert_pstr_eq(mg_env_get(&env, wrappers[_i].name), wrappers[_i].value);
}

static const struct {
	const char *source;
	enum mg_stop stop;
	size_t line;
} others[] = {
	{ "#!/bin/sh\n\napp in.$SLURM_PROCID", MG_STOP_RANK, 3 },
	{ "sh -c 'app $PMI_RANK'", MG_STOP_RANK, 1 },
	{ "app $$", MG_STOP_RANK, 1 },
	{ "app $(hostname)", MG_STOP_RANK, 1 },
	{ "app $(uname -sn)", MG_STOP_RANK, 1 },
	{ "export SEED=$((SLURM_LOCALID + 1)); app", MG_STOP_RANK, 1 },
	{ "case $SLURM_LOCALID in\n0) f=a.in;; *) f=b;; esac\nexport X=$f\napp", MG_STOP_RANK, 3 },
	{ "f=(a.in b.in); X=${f[$SLURM_LOCALID]} app", MG_STOP_RANK, 1 },
	{ "cd $(dirname $0)/$SLURM_LOCALID; app", MG_STOP_RANK, 1 },
	{ "app <in.$CUDA_VISIBLE_DEVICES", MG_STOP_RANK, 1 },
	{ "r=$SLURM_LOCALID; [[ r -gt 0 ]] && exit; app", MG_STOP_RANK, 1 },
	{ "if ((SLURM_LOCALID == 0)); then :\nelse exit; fi; app", MG_STOP_RANK, 2 },
	{ "set -e; [ $SLURM_LOCALID = 0 ]; app", MG_STOP_RANK, 1 },
	{ "x=1\nfor i in 1 2; do app; done", MG_STOP_LOOP, 2 },
	{ "app\napp", MG_STOP_COMMANDS, 2 },
	{ "app | tee log", MG_STOP_COMMANDS, 1 },
	{ "app &", MG_STOP_COMMANDS, 1 },
	{ "(app)", MG_STOP_COMMANDS, 1 },
	{ "[ -n x ] && app", MG_STOP_COMMANDS, 1 },
	{ "if mkdir lock; then :; fi; app", MG_STOP_COMMANDS, 1 },
	{ "echo 1 >in; app", MG_STOP_COMMANDS, 1 },
	{ "app\r\n", MG_STOP_LINE_ENDS, 1 },
	{ "#!/bin/sh\r\n\r\nexport A=1\r\nexec \"$@\"\r\n", MG_STOP_LINE_ENDS, 2 },
	{ ". env.sh; app", MG_STOP_SYNTAX, 1 },
	{ "f() { app; }", MG_STOP_SYNTAX, 1 },
	{ "app <<E\nE", MG_STOP_SYNTAX, 1 },
	{ "app $(mktemp)", MG_STOP_SYNTAX, 1 },
	{ "app ${!x}", MG_STOP_SYNTAX, 1 },
	{ "app $((x = 1))", MG_STOP_SYNTAX, 1 },
	{ "app 'x", MG_STOP_SYNTAX, 1 },
	{ "app >$SLURM_STEP_ID", MG_STOP_UNKNOWN_VALUE, 1 },
	{ "[ -d x ] && shift; app", MG_STOP_UNKNOWN_VALUE, 1 },
	{ "exit; app", MG_STOP_NO_COMMAND, 1 },
	{ "export A=1", MG_STOP_NO_COMMAND, 0 },
};

START_TEST(anything_else_stops)
{
	struct mg_env env = env_of(ENVIRONMENT);
	struct mg_script script = mg_read_script(others[_i].source, words(ARGUMENTS), &env);

	ck_assert_int_eq(script.stop, others[_i].stop);
	ck_assert_uint_eq(script.line, others[_i].line);
	ck_assert_ptr_null(script.command);
}

static const struct {
	const char *source;
	size_t read;
} uses[] = {
	{ "\"$@\" >log", 0 }, { "x ${1+\"$@\"}", 0 }, { "shift; x \"$@\"", 1 },
	{ "x \"$2\"", 2 },    { "x $9", 3 },	      { "\"$@\" x", 3 },
	{ "x $#", 3 },	      { "echo $@; x", 3 },    { "shift 2; x \"$@\"", 3 },
};

START_TEST(the_arguments_read_are_counted)
{
	struct mg_env env = env_of("");

	ck_assert_uint_eq(mg_read_script(uses[_i].source, words(ARGUMENTS), &env).arguments_read,
			  uses[_i].read);
}

START_TEST(the_result_tells_where_its_parts_came_from)
{
	const char *const *arguments = words(ARGUMENTS);
	struct mg_env env = env_of(ENVIRONMENT);
	struct mg_script script =
		mg_read_script("cd $HOME || exit 1; cd ./x$N$N; \"$1\" \"$@\"", arguments, &env);

	ck_assert_str_eq(script.folder, "/h/x");
	ck_assert_str_eq(mg_join(&script.variables, " "), "HOME N");
	ck_assert_ptr_eq(script.command[0], arguments[1]);
	ck_assert_ptr_eq(script.command[2], arguments[2]);
}

static const struct {
	const char *text;
	size_t times;
} excesses[] = { { "#", MG_SCRIPT_LIMIT + 1 }, { "${a:-", 17 }, { "{ ", 17 }, { "a=x$a$a;", 30 } };

START_TEST(size_and_depth_are_limited)
{
	struct mg_buffer source = { .pool = &pool };
	struct mg_env env = env_of("");

	for (size_t i = 0; i < excesses[_i].times; i++)
		mg_append_bytes(&source, excesses[_i].text, strlen(excesses[_i].text));
	ck_assert_int_eq(mg_read_script(source.data, words("sh"), &env).stop, MG_STOP_LIMIT);
}

START_TEST(ranks_are_found_by_whole_names)
{
	ck_assert(mg_mentions_rank("environ['SLURM_PROCID']"));
	ck_assert(!mg_mentions_rank("MY_PMI_RANK RANDOMLY $SLURM_LOCALID"));
}

void add_script_tests(TCase *tests)
{
	add_table_test(tests, a_wrapper_is_followed, wrappers);
	add_table_test(tests, anything_else_stops, others);
	add_table_test(tests, the_arguments_read_are_counted, uses);
	tcase_add_test(tests, the_result_tells_where_its_parts_came_from);
	add_table_test(tests, size_and_depth_are_limited, excesses);
	tcase_add_test(tests, ranks_are_found_by_whole_names);
}
