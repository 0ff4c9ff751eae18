// SPDX-License-Identifier: GPL-2.0-or-later
/* The canary did not pass, or one node's links are far slower than the rest. */
#include "mpiguard/canary.h"

#include <stdlib.h>
#include <string.h>

#define MOST_QUOTES 4
#define LONGEST_QUOTE 200
/* A fall-back from RDMA to TCP costs about this much. */
#define FAR_SLOWER 8
#define TELLING_WORDS                                                                              \
	"error* fail* fatal unable cannot could not no invalid unknown denied refused unreach* "   \
	"unexpected"

const char *const mg_stage_names[] = { MG_STAGES(MG_WORD_OF) };

struct mg_canary mg_canary_read(struct mg_pool *pool, const char *output, size_t ranks)
{
	struct mg_canary canary = { pool, mg_alloc(pool, ranks, sizeof(*canary.items)) };
	struct mg_buffer *printed = mg_alloc(pool, ranks, sizeof(*printed));
	struct mg_buffer records = { .pool = pool };

	if (!canary.items || !printed)
		return canary;
	canary.count = ranks;
	MG_EACH_TEXT (line, mg_split(pool, output, "\n")) {
		long rank = mg_number(mg_trim(pool, mg_before(pool, line, ":")));
		const char *text = rank < 0 ? line : mg_or(mg_after(line, ": "), "");

		/* A single rank runs without srun, and so has no label. */
		rank = ranks == 1 ? 0 : rank;
		if (mg_starts(text, MG_REPORT_TAG)) {
			mg_append(&records, "%s\n", text);
		} else if (rank < 0 || (size_t)rank >= ranks) {
			canary.complaint = mg_or(canary.complaint, line);
		} else if (*text && !mg_among(text, "slurmstepd* [20*")) {
			printed[rank].pool = pool;
			mg_append(&printed[rank], "%s\n", text);
		}
	}
	mg_records_read(pool, mg_canary_fields, mg_buffer_text(&records), canary.items,
			sizeof(*canary.items), ranks);
	for (size_t i = 0; i < ranks; i++)
		canary.items[i].output = printed[i].data;
	return canary;
}

static bool is_telling(struct mg_pool *pool, const char *line)
{
	MG_EACH_TEXT (word, mg_split(pool, mg_lower(pool, line), " \t:,.()[]'\"_"))
		if (mg_among(word, TELLING_WORDS))
			return true;
	return false;
}

/* An MPI prints pages, and the same on each node. A line that reports something has such a word. */
static void quote(struct mg_list *quotes, const char *output)
{
	struct mg_pool *pool = quotes->pool;
	struct mg_list lines = mg_split(pool, output, "\n");

	MG_EACH_TEXT (line, lines)
		if (quotes->count < MOST_QUOTES && is_telling(pool, line))
			mg_list_add_once(quotes,
					 mg_strndup(pool, mg_trim(pool, line), LONGEST_QUOTE));
	if (quotes->count == 0 && lines.count > 0)
		mg_list_add(quotes, mg_strndup(pool, lines.items[lines.count - 1], LONGEST_QUOTE));
}

/* The stage in which a rank uses a link, for the small message or the large one. */
static int turn_of(size_t rank, bool sends, enum mg_stage first)
{
	return (int)first + (sends != (rank % 2 == 0));
}

/* A link has failed if one end is stuck at it and the other has come as far. */
static void find_links(struct mg_canary_fault *fault, const struct mg_canary *canary)
{
	fault->stage = fault->stage < MG_STAGE_LARGE ? MG_STAGE_SMALL : MG_STAGE_LARGE;
	for (size_t i = 0; i < canary->count; i++) {
		size_t next = (i + 1) % canary->count;
		const struct mg_canary_rank *from = &canary->items[i], *to = &canary->items[next];
		int sender_ahead = from->stage - turn_of(i, true, fault->stage);
		int receiver_ahead = to->stage - turn_of(next, false, fault->stage);

		if (sender_ahead < 0 || receiver_ahead < 0 || (sender_ahead && receiver_ahead))
			continue;
		mg_list_add(&fault->links,
			    mg_format(canary->pool, "from %s to %s", from->node, to->node));
		mg_list_extend(&fault->nodes, MG_WORDS(from->node, to->node));
	}
}

/*
 * One rank's failure stops the others wherever they are. So the blame goes to those that gave an
 * error, or else to those that spoke before an abort, and among them to those that got least far.
 */
static int blame(const struct mg_canary_rank *rank, bool any_late)
{
	if (rank->stage >= MG_STAGE_DONE)
		return 0;
	return MG_STAGE_DONE * (rank->error ? 3 : rank->output && !any_late ? 2 : 1) - rank->stage;
}

struct mg_canary_fault mg_canary_fault(const struct mg_canary *canary)
{
	struct mg_list none = { .pool = canary->pool };
	struct mg_canary_fault fault = { canary->count ? MG_STAGE_DONE : MG_STAGE_UNHEARD, none,
					 none, none };
	int most = 0;

	MG_EACH (rank, canary)
		fault.late |= rank->late;
	MG_EACH (rank, canary)
		if (blame(rank, fault.late) > most) {
			most = blame(rank, fault.late);
			fault.stage = (enum mg_stage)rank->stage;
		}
	if (most > 0 && fault.stage >= MG_STAGE_SMALL)
		find_links(&fault, canary);
	MG_EACH (rank, canary) {
		bool blamed = most > 0 && blame(rank, fault.late) == most;

		if (blamed && fault.links.count == 0)
			mg_list_add(&fault.nodes, rank->node);
		if (blamed && rank->error && fault.quotes.count == 0)
			mg_list_add(&fault.quotes, rank->error);
	}
	MG_EACH (rank, canary)
		if (fault.quotes.count == 0 && rank->output &&
		    mg_list_has(&fault.nodes, rank->node))
			quote(&fault.quotes, rank->output);
	if (fault.quotes.count == 0 && fault.stage == MG_STAGE_UNHEARD)
		quote(&fault.quotes, canary->complaint);
	return fault;
}

static const char *cause_of(const struct mg_canary_fault *fault)
{
	struct mg_pool *pool = fault->nodes.pool;
	const char *how = fault->late ? "did not finish in time" : "failed";
	struct mg_list links = fault->links;

	if (fault->stage < MG_STAGE_LOAD)
		return "the test of the MPI did not start";
	if (fault->stage < MG_STAGE_SMALL)
		return mg_format(pool, "%s %s",
				 fault->stage == MG_STAGE_LOAD ? "loading the MPI library"
							       : "MPI_Init",
				 how);
	links.count = links.count < MOST_QUOTES ? links.count : MOST_QUOTES;
	return mg_format(pool, "a %s message %s%s%s",
			 fault->stage < MG_STAGE_LARGE ? "small" : "large",
			 mg_join(&links, " and "),
			 links.count < fault->links.count ? " and on other links "
			 : links.count			  ? " "
							  : "",
			 how);
}

static const char *untried_fix(const struct mg_canary_fault *fault, bool in_container)
{
	if (in_container && fault->stage == MG_STAGE_INIT && fault->quotes.count == 0)
		return "PMIx admits only your own user and group, so see whether the container "
		       "gives you others, as --uid and --fakeroot do";
	if (fault->quotes.count > 0)
		return "correct what the lines above name";
	if (fault->stage == MG_STAGE_LARGE)
		return "small messages pass, so ask your administrator to compare the MTU of those "
		       "nodes and of the switches between them";
	return fault->stage == MG_STAGE_SMALL
		       ? "ask your administrator whether a firewall or a route parts those nodes"
		       : "see whether a file system hangs there, or allow more time with --timeout";
}

static int by_rate(const void *a, const void *b)
{
	return ((const struct mg_canary_rank *)a)->rate - ((const struct mg_canary_rank *)b)->rate;
}

/* A slow node slows two links. Of three nodes' links that leaves one, so it is no median. */
static void judge_rates(struct mg_findings *findings, const struct mg_canary *canary)
{
	struct mg_canary_rank *sorted = mg_alloc(canary->pool, canary->count, sizeof(*sorted));
	struct mg_list slow = { .pool = canary->pool };
	int usual;

	if (!sorted)
		return;
	memcpy(sorted, canary->items, canary->count * sizeof(*sorted));
	qsort(sorted, canary->count, sizeof(*sorted), by_rate);
	usual = sorted[canary->count * 3 / 4].rate;
	for (size_t i = 0; i < canary->count; i++)
		if (canary->items[i].rate < usual / FAR_SLOWER &&
		    canary->items[(i + 1) % canary->count].rate < usual / FAR_SLOWER)
			mg_list_add(&slow, canary->items[i].node);
	if (slow.count > 0)
		mg_findings_add(findings,
				(struct mg_finding){
					MG_NODE_SLOW, MG_WARN,
					mg_hostlist_fold(canary->pool, &slow),
					mg_format(canary->pool,
						  "both of its links are far slower than the %d "
						  "MB/s of others",
						  usual / 1000),
					.fix = "ask your administrator to look at its network; its "
					       "MPI may have fallen back from RDMA to TCP" });
}

void mg_judge_canary(struct mg_findings *findings, const struct mg_canary *canary, const char *cure,
		     const struct mg_list *in_vain)
{
	struct mg_pool *pool = findings->pool;
	struct mg_canary_fault fault = mg_canary_fault(canary);
	struct mg_finding finding = { MG_MPI_FAILED, MG_REFUSE,
				      mg_hostlist_fold(pool, &fault.nodes), .details.pool = pool };

	if (fault.stage == MG_STAGE_DONE) {
		judge_rates(findings, canary);
		return;
	}
	finding.text = cause_of(&fault);
	MG_EACH_TEXT (line, fault.quotes)
		mg_list_add(&finding.details, mg_format(pool, "| %s", line));
	if (!cure && in_vain->count > 0)
		mg_list_add(&finding.details,
			    mg_format(pool, "these did not help: %s", mg_join(in_vain, "; ")));
	finding.fix = cure ? mg_format(pool, "%s (tried, and the test then passed)", cure)
			   : untried_fix(&fault, canary->in_container);
	mg_findings_add(findings, finding);
}
