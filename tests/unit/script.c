// SPDX-License-Identifier: GPL-2.0-or-later
/* Which scripts start one MPI job, which are task farms, and which are unclear. */
#include "unit.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ROUNDS 40

enum outcome {
	ONE_JOB,
	FARM,
	UNCLEAR
};

static const char *const files[][2] = {
	{ "bin/app", "" },
	{ "bin/other-app", "" },
	{ "bin/tool", "" },
	{ "bin/bash", "" },
	{ "own/solver-app", "" },
	{ "env.sh",
	  "[ -n \"$DONE\" ] && return\nexport PATH=$(dirname ${BASH_SOURCE[0]})/own:$PATH" },
	{ "replica.sh", "export REPLICA=$SLURM_PROCID" },
	{ "input.sh", "input=in.$SLURM_PROCID" },
};

/* Each is run as "./wrap app -i in". An unrelated line may go after any line end. */
static const struct {
	enum outcome outcome;
	const char *source;
} scripts[] = {
	{ ONE_JOB, "export CUDA_VISIBLE_DEVICES=$SLURM_LOCALID\nexec $*" },
	{ ONE_JOB, "export LOCAL_RANK=$SLURM_LOCALID RANK=$SLURM_PROCID\n$@\nexit $?" },
	{ ONE_JOB, "# not $SLURM_PROCID\r\nexec ${1+\"$@\"} >log.$SLURM_PROCID 2>&1" },
	{ ONE_JOB, "\"$@\" 2>&1 | tee log.$SLURM_PROCID\necho done" },
	{ ONE_JOB, "\"$@\" &\nwait" },
	{ ONE_JOB, "(cd own && \"$@\") || exit 1" },
	{ ONE_JOB, "command=(\"$@\")\n\"${command[@]}\"" },
	{ ONE_JOB, "program=$1\nshift\ntime $program \"$@\" -t $SLURM_CPUS_PER_TASK" },
	{ ONE_JOB, "$1 \"${@:2}\"" },
	{ ONE_JOB, "eval \"nice $*\"" },
	{ ONE_JOB, "bash -lc \"module load x; $*\"" },
	{ ONE_JOB,
	  "if [ $SLURM_PROCID = 0 ]; then\nnsys profile --new yes -o o.$SLURM_PROCID \"$@\"\n"
	  "else\n\"$@\"\nfi" },
	{ ONE_JOB, "[[ $PMI_RANK == 0 ]] && exec perf record \"$@\"\nexec \"$@\"" },
	{ ONE_JOB, "[ $PMI_RANK = 0 ] && valgrind \"$@\" || \"$@\"" },
	{ ONE_JOB, "((SLURM_PROCID)) || tool='perf stat -o x'\n$tool \"$@\"" },
	{ ONE_JOB, "run=\"$@\"\nif [ $PMI_RANK = 0 ]; then\nrun=\"strace $run\"\nfi\n$run" },
	{ ONE_JOB, "[ $PMI_RANK = 0 ] && set -- nice \"$@\"\n\"$@\"" },
	{ ONE_JOB, "case $SLURM_LOCALID in 0|1) n=0 ;; (2) n=1 ;; *) exit 1; esac\n"
		   "numactl -N $n -m$n \"$@\"" },
	{ ONE_JOB, "case $SLURM_LOCALID in [0]) taskset -c 0 $@ ;; [1]) taskset -c 8 $@ ;; esac" },
	{ ONE_JOB, "cores=(0 1)\nl=$SLURM_LOCALID\ntaskset -c ${cores[l]} \"$@\"" },
	{ ONE_JOB,
	  "stop() { tool quit; }\ntrap stop EXIT\nfor i in 0 1; do\ntool -d $i\ndone\n$@" },
	{ ONE_JOB, "main( ) {\n\"$@\"\n}\nmain \"$@\"" },
	{ ONE_JOB, "function main {\nlocal all=(\"$@\")\nexec \"${all[@]}\"\n}\nmain \"$@\"" },
	{ ONE_JOB,
	  "while [ $# -gt 0 ]; do case $1 in -v) shift ;; *) break ;; esac; done\n\"$@\"" },
	{ ONE_JOB, "[ $# -gt 0 ] || { echo usage >&2; exit; }\nmkdir -p o.$PMI_RANK && \"$@\"" },
	{ ONE_JOB, "source ./env.sh\n. absent.sh\nsolver-app" },
	{ ONE_JOB, "here=$(cd -- \"${0%/*}\" >/dev/null && pwd)\n${NONE:-$here}/own/solver-app" },
	{ ONE_JOB, "exec `dirname $(readlink -f $0)`/own/solver-app" },
	{ ONE_JOB, "cd own\n./solver-app <in" },
	{ ONE_JOB, "cd run.$SLURM_PROCID\ncd -\n\"$@\"" },
	{ ONE_JOB, "export GPU=$SLURM_LOCALID my_cores=$SLURM_LOCALID\nnumactl -C $my_cores $*" },
	{ ONE_JOB, "if [ -n \"$SLURM_LOCALID\" ]; then\nexport X=1\n\"$@\"\nfi" },
	{ ONE_JOB, "[[ -z $SLURM_LOCALID ]] || \"$@\"" },
	{ ONE_JOB, "while getopts e: o; do run=$OPTARG; done\nshift $((OPTIND - 1))\n$run" },
	{ ONE_JOB, "[ -n \"$OLD\" ] && PATH=$OLD\n[ -d /absent ] && cd /absent\napp" },
	{ ONE_JOB, "$1 --version\nrm -f x && \"$@\"" },
	{ ONE_JOB, "export A=$(uname -m) PMI_WAIT=1\nset -a; set +a\nr=$SLURM_PROCID\n\"$@\"" },
	{ ONE_JOB, "cores=(0 # the first GPU's\\\n1) # (\ntaskset -c ${cores[PMI_RANK]} \"$@\"" },
	{ ONE_JOB, "if [ $PMI_RANK = 0 ]; then strace \"$@\"; exit; fi\n\"$@\"" },
	{ ONE_JOB, "while read l; do echo $l; done </proc/$$/status\n\"$@\"" },
	{ ONE_JOB, "seed=$RANDOM\nexport N=$(tool)\n\"$@\"" },

	{ FARM, "app in.$SLURM_PROCID" },
	{ FARM, "\"$@\" -o out.$SLURM_LOCALID" },
	{ FARM, "bash -c 'app $PMI_RANK'" },
	{ FARM, "app $$" },
	{ FARM, "app $(hostname)" },
	{ FARM, "app $(mktemp)" },
	{ FARM, "app `printenv SLURM_PROCID`" },
	{ FARM, "app <in.$CUDA_VISIBLE_DEVICES" },
	{ FARM, "exec <in.$SLURM_NODEID\napp" },
	{ FARM, "{ app; } <in.$SLURM_NODEID" },
	{ FARM, "app <<END\\\nseed $SLURM_PROCID\\\nEND" },
	{ FARM, "app <<<$RANDOM" },
	{ FARM, "echo $SLURM_PROCID | tool | app" },
	{ FARM, "app <(tool $SLURM_PROCID)" },
	{ FARM, "tool $SLURM_NODEID >/tmp/in\n\"$@\"" },
	{ FARM, "cp in.$SLURM_NODEID /tmp/INPUT\napp" },
	{ FARM, "mkdir -p run.$SLURM_PROCID && cd $_\napp" },
	{ FARM, "IFS=, read -r a b <list.$SLURM_PROCID\napp $b" },
	{ FARM, ": ${ID:=$SLURM_PROCID}\napp in.$ID" },
	{ FARM, "f=$SLURM_PROCID\nshow() { local f=$1; }; show x\napp $f" },
	{ FARM, "n=$[SLURM_PROCID+1]\napp $n" },
	{ FARM, "shift $SLURM_PROCID\napp $1" },
	{ FARM, "sed -i s/X/$SLURM_PROCID/ INPUT\napp" },
	{ FARM, "echo $SLURM_PROCID | tee input\napp --in=input" },
	{ FARM, "{ echo $SLURM_PROCID; tool; } | app" },
	{ FARM, "(echo $SLURM_PROCID; tool) >in\n\"$@\"" },
	{ FARM, "eval app <in.$SLURM_PROCID" },
	{ FARM, "r=$SLURM_PROCID f=in.$r\napp $f" },
	{ FARM, "let n=SLURM_PROCID+1\n((m = n * 2))\napp $(tool -n ${m}p list)" },
	{ FARM, "printf -v f %03d $SLURM_PROCID\napp $f" },
	{ FARM, "read f < <(tool $SLURM_PROCID)\napp $f" },
	{ FARM, "all=(a b)\napp ${all[$SLURM_PROCID]}" },
	{ FARM, "f=a\nif [ $SLURM_PROCID = 0 ]; then\nf=b\nfi\napp $f" },
	{ FARM, "f=$SLURM_PROCID\n[ -e x ] && f=b\napp $f" },
	{ FARM, "pick() { [ $1 = 0 ] && echo a || echo b; }\napp $(pick $SLURM_PROCID)" },
	{ FARM, "if [ $SLURM_PROCID = 0 ]; then\napp a\nelse\napp b\nfi" },
	{ FARM,
	  "case $SLURM_PROCID in 0) run=\"app -a $*\" ;; *) run=\"app -b $*\" ;; esac\n$run" },
	{ FARM, "mkdir -p run.$SLURM_PROCID\ncd run.$SLURM_PROCID\n\"$@\"" },
	{ FARM, "[ $SLURM_PROCID = 0 ] && cd own\n\"$@\"" },
	{ FARM, ". ./input.sh\napp $input" },
	{ FARM, "for i in 1 2; do\n\"$@\"\ndone" },
	{ FARM, "run() { app $1; }\ntool | while read f; do\nrun $f\ndone" },
	{ FARM, "until app; do\n:\ndone" },

	{ UNCLEAR, "export REPLICA=$SLURM_LOCALID\n\"$@\"" },
	{ UNCLEAR, "REPLICA=$CUDA_VISIBLE_DEVICES \"$@\"" },
	{ UNCLEAR, "set -a\nREPLICA=$SLURM_LOCALID\n\"$@\"" },
	{ UNCLEAR, "REPLICA=$SLURM_LOCALID\nexport REPLICA\n\"$@\"" },
	{ UNCLEAR, "if ((SLURM_PROCID)); then\nenv X=a app\nelse\nenv X=b app\nfi" },
	{ UNCLEAR, "source replica.sh\n\"$@\"" },
	{ UNCLEAR, "source settings.$SLURM_PROCID\n\"$@\"" },
	{ UNCLEAR, "eval $(tool $SLURM_PROCID)\n\"$@\"" },
	{ UNCLEAR, "BASH_ENV=replica.sh bash -c app" },
	{ UNCLEAR, "app\napp" },
	{ UNCLEAR, "if [ -e x ]; then\napp\nelse\nother-app\nfi" },
	{ UNCLEAR, "[ $SLURM_PROCID = 0 ] && app" },
	{ UNCLEAR, "r=$SLURM_LOCALID\n[[ r -gt 0 ]] && exit\napp" },
	{ UNCLEAR, "[ $SLURM_PROCID = 0 ] && exec tool\napp" },
	{ UNCLEAR, "mkdir lock && app" },
	{ UNCLEAR, "mkdir lock || exit 0\napp" },
	{ UNCLEAR, "if tool claim; then\napp\nfi" },
	{ UNCLEAR, "[ $PMI_RANK = 0 ] && mine=1\n[ -n \"$mine\" ] && app" },
	{ UNCLEAR, "export GPU_INPUT=$SLURM_LOCALID\napp" },
	{ UNCLEAR, "app $(tool next)" },
	{ UNCLEAR, "unset PMI_FD\napp" },
	{ UNCLEAR, "OMPI_MCA_ess=singleton app" },
	{ UNCLEAR, "never() { app; }\ntool app\necho app" },
};

static const char *const unrelated_lines[] = {
	"",
	"# it's a comment (",
	"echo \"rank $SLURM_PROCID on $(hostname): $*\"",
	"printf '%s\\n' \"$RANDOM\" >>messages.$SLURM_NODEID",
	"date",
	"mkdir -p out/$SLURM_PROCID",
	"module load gcc",
	"source /absent/setup.sh",
	"trap 'tool quit' EXIT",
	"ulimit -s unlimited",
	"set -eo pipefail",
	"export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}; started=$(date +%s)",
	"export CUDA_VISIBLE_DEVICES=$((SLURM_LOCALID % $(tool -L | wc -l)))",
	"unused=$SLURM_PROCID",
	"[ $SLURM_LOCALID = 0 ] && tool --daemon",
	"for unused in 1 2; do sleep 1; done",
	"if [ -z \"$HOME\" ]; then echo no home >&2; exit 1; fi",
	"(cd out/$SLURM_PROCID && touch started)",
	"note() { echo \"$@\"; }; note $SLURM_PROCID",
	"cat >notes.txt <<END\nit's $SLURM_PROCID\nEND",
};

static void enter_files(void)
{
	for (size_t i = 0; i < MG_COUNT(files); i++)
		ck_assert_int_eq(chmod(write_file(scratch_dir(), files[i][0], files[i][1]), 0700),
				 0);
}

static struct mg_chain follow(const char *shell, const char *source, const char *arguments)
{
	const char *text = mg_format(&pool, "#!/bin/%s\n%s\n", shell, source);
	struct mg_env env = env_of(mg_format(&pool, "PATH=%s/bin", scratch_dir()));

	ck_assert_int_eq(chmod(write_file(scratch_dir(), "wrap", text), 0700), 0);
	ck_assert_int_eq(chdir(scratch_dir()), 0);
	return resolve(mg_format(&pool, "./wrap %s", arguments), &env, (struct mg_setup){ 0 });
}

static enum outcome outcome_of(const char *shell, const char *source)
{
	struct mg_chain chain = follow(shell, source, "app -i in");

	if (!mg_ends(chain.path, "app"))
		return UNCLEAR;
	if (chain.stop == MG_STOP_RANK || chain.stop == MG_STOP_LOOP)
		return FARM;
	return chain.stop || chain.doubt ? UNCLEAR : ONE_JOB;
}

/* In the table, a backslash marks a line end inside a here-document. */
static const char *with_unrelated_lines(const char *source, uint64_t *seed)
{
	struct mg_buffer text = { .pool = &pool };

	for (const char *line = source; line; line = mg_after(line, "\n")) {
		const char *own = mg_before(&pool, line, "\\\n");
		bool in_document = line - source > 1 && line[-2] == '\\';

		while (seed && !in_document && random_below(seed, 3) > 0)
			mg_append(&text, "%s\n",
				  unrelated_lines[random_below(seed, MG_COUNT(unrelated_lines))]);
		mg_append(&text, "%s\n", own);
	}
	return mg_buffer_text(&text);
}

START_TEST(a_script_is_one_job_a_farm_or_unclear)
{
	enter_files();
	ck_assert_msg(outcome_of("bash", with_unrelated_lines(scripts[_i].source, NULL)) ==
			      scripts[_i].outcome,
		      "%s", scripts[_i].source);
}

START_TEST(unrelated_lines_never_change_a_scripts_class)
{
	uint64_t seed = (uint64_t)_i;

	enter_files();
	for (int round = 0; round < ROUNDS; round++) {
		const char *source =
			with_unrelated_lines(mg_format(&pool, "%s\n", scripts[_i].source), &seed);

		ck_assert_msg(outcome_of("bash", source) == scripts[_i].outcome, "%s", source);
	}
}

static const struct {
	enum outcome outcome;
	const char *source;
} csh_scripts[] = {
	{ ONE_JOB, "setenv CUDA_VISIBLE_DEVICES $SLURM_LOCALID\nexec $argv:q" },
	{ ONE_JOB, "@ core = $SLURM_LOCALID * 8\nif ($core == 0) echo first\ntaskset -c $core $*" },
	{ ONE_JOB, "if ($SLURM_PROCID == 0) then\nperf stat $argv[*]\nelse\n$argv\nendif" },
	{ ONE_JOB,
	  "switch ($SLURM_LOCALID)\ncase 0:\nset n = 0\nbreaksw\ndefault:\nset n = 1\nendsw\n"
	  "numactl -N $n $argv" },
	{ FARM, "set input = in.$SLURM_PROCID\n$argv[1] $input" },
	{ FARM, "foreach input (a b)\napp $input\nend" },
	{ UNCLEAR, "setenv REPLICA $SLURM_PROCID\napp" },
	{ UNCLEAR, "again:\napp\nif ($status) goto again" },
};

START_TEST(a_csh_script_is_sorted_by_the_same_rule)
{
	enter_files();
	ck_assert_msg(outcome_of("tcsh -f", csh_scripts[_i].source) == csh_scripts[_i].outcome,
		      "%s", csh_scripts[_i].source);
}

static const struct {
	const char *source;
	enum mg_stop stop;
	const char *place;
} stops[] = {
	{ "\napp in.$SLURM_PROCID", MG_STOP_RANK, "/wrap:3" },
	{ "f() {\napp\n}\nwhile :; do f; done", MG_STOP_LOOP, "/wrap:5" },
	{ "\r\napp\r", MG_STOP_LINE_ENDS, "/wrap:2" },
	{ "if app; then", MG_STOP_SYNTAX, "/wrap:3" },
	{ "f() { f; }; f", MG_STOP_LIMIT, "/wrap:2" },
	{ "export A=1", MG_STOP_NO_COMMAND, "/wrap" },
	{ "$(tool)/app", MG_STOP_UNKNOWN_VALUE, "/wrap:2" },
	{ "${A[1]}/app", MG_STOP_UNKNOWN_VALUE, "/wrap:2" },
};

START_TEST(a_stop_has_its_place_and_a_readable_name)
{
	struct mg_chain chain;

	enter_files();
	chain = follow("sh", stops[_i].source, "");
	ck_assert_int_eq(chain.stop, stops[_i].stop);
	ck_assert_msg(mg_ends(chain.stop_place, stops[_i].place), "%s", chain.stop_place);
	ck_assert_ptr_null(strpbrk(chain.name, MG_MARKS));
}

static const struct {
	const char *source;
	bool unsure;
	bool supplies_files;
} holds[] = {
	{ "echo; mkdir -p out; export LD_LIBRARY_PATH=/x; app; tool" },
	{ "module load mpi; app", .unsure = true },
	{ ". /absent.sh; app", .unsure = true },
	{ "conda activate x; app", .unsure = true },
	{ "[ -d /x ] && export LD_LIBRARY_PATH=/x; app", .unsure = true },
	{ "export LD_LIBRARY_PATH=$(tool); app", .unsure = true },
	{ "tool --unpack; app", .supplies_files = true },
};

START_TEST(what_may_change_the_programs_libraries_is_noted)
{
	struct mg_chain chain;

	enter_files();
	chain = follow("sh", holds[_i].source, "");
	ck_assert(mg_ends(chain.path, "/app"));
	ck_assert_int_eq(chain.unsure, holds[_i].unsure);
	ck_assert_int_eq(chain.supplies_files, holds[_i].supplies_files);
}

/* Of "./wrap app -i in". A launch that differs only in later words gets the same answer. */
static const struct {
	const char *source;
	size_t read;
} uses[] = {
	{ "\"$@\" >log", 2 }, { "app ${1+\"$@\"}", 2 }, { "other-app \"$@\"", 1 },
	{ "cd $3; $1", 4 },   { "other-app $9", 5 },	{ "x=\"$*\"; other-app", SIZE_MAX },
};

START_TEST(the_words_read_are_counted)
{
	enter_files();
	ck_assert_uint_eq(follow("sh", uses[_i].source, "app -i in").words_read, uses[_i].read);
}

START_TEST(a_program_of_the_command_line_that_is_absent_is_still_the_program)
{
	struct mg_chain chain;

	enter_files();
	chain = follow("sh", "tool; \"$@\"; tool", "./absent");
	ck_assert(!chain.stop && !chain.path);
	ck_assert_str_eq(chain.name, "./absent");
}

static const struct {
	const char *text;
	size_t times;
} excesses[] = { { "#", MG_SCRIPT_LIMIT }, { "${a:-", 99 }, { "{ ", 99 }, { "a=x$a$a;", 40 } };

START_TEST(size_and_depth_are_limited)
{
	struct mg_buffer source = { .pool = &pool };

	for (size_t i = 0; i < excesses[_i].times; i++)
		mg_append_bytes(&source, excesses[_i].text, strlen(excesses[_i].text));
	ck_assert_int_eq(follow("sh", source.data, "").stop, MG_STOP_LIMIT);
}

START_TEST(ranks_are_found_by_whole_names)
{
	ck_assert(mg_names_rank(&pool, "environ['SLURM_PROCID']"));
	ck_assert(!mg_names_rank(&pool, "MY_PMI_RANK PMI_RANKS"));
}

void add_script_tests(TCase *tests)
{
	add_table_test(tests, a_script_is_one_job_a_farm_or_unclear, scripts);
	add_table_test(tests, unrelated_lines_never_change_a_scripts_class, scripts);
	add_table_test(tests, a_csh_script_is_sorted_by_the_same_rule, csh_scripts);
	add_table_test(tests, a_stop_has_its_place_and_a_readable_name, stops);
	add_table_test(tests, what_may_change_the_programs_libraries_is_noted, holds);
	add_table_test(tests, the_words_read_are_counted, uses);
	tcase_add_test(tests, a_program_of_the_command_line_that_is_absent_is_still_the_program);
	add_table_test(tests, size_and_depth_are_limited, excesses);
	tcase_add_test(tests, ranks_are_found_by_whole_names);
}
