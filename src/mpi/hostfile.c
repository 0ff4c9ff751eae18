// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/read.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define LONGEST_NAME 253
#define LONGEST_LINE 4096
#define MOST_ERRORS 10

#define COUNT_KEYS "slots cpu count"
#define NUMBER_KEYS                                                                                \
	"max_* max-* slots_max slots-max cpu_max cpu-max count_max count-max port sockets* "       \
	"cores* boards"
#define USER_KEYS "user username user-name user_name"
#define TEXT_KEYS USER_KEYS " ifhn binding"

enum form {
	BYTE_ORDER_MARK,
	CRLF,
	COLON_COUNT,
	SLOTS_KEY,
	TAB,
	IPV6,
	FORM_COUNT
};

/* Forms that we understand and some launcher does not. mg_launcher.misreads has their names. */
static const struct {
	const char *name;
	const char *what;
	const char *fix;
} forms[FORM_COUNT] = {
	[BYTE_ORDER_MARK] = { "bom", "a byte-order mark", "save the file without one" },
	[CRLF] = { "crlf", "Windows line ends", "convert the file with dos2unix" },
	[COLON_COUNT] = { "colon", "host:N", "write host slots=N" },
	[SLOTS_KEY] = { "slots", "host slots=N", "write host:N" },
	[TAB] = { "tab", "a tab", "use spaces" },
	[IPV6] = { "ipv6", "an IPv6 address", "use a host name" },
};

struct reader {
	struct mg_hosts *hosts;
	struct mg_pool *pool;
	size_t line;
	size_t first_use[FORM_COUNT]; /* a line number, or 0 */
	bool in_comment;
};

struct mg_hosts mg_hosts_new(struct mg_findings *findings, const struct mg_launcher *launcher)
{
	return (struct mg_hosts){ .seen.pool = findings->pool,
				  .findings = findings,
				  .launcher = launcher };
}

static void add_invalid(struct mg_hosts *hosts, const char *text)
{
	hosts->unsure = true;
	MG_ADD_FINDING(hosts->findings, MG_HOSTFILE_INVALID, hosts->launcher ? MG_WARN : MG_REFUSE,
		       text, NULL);
}

static void note_form(struct reader *reader, enum form form)
{
	if (!reader->first_use[form])
		reader->first_use[form] = reader->line;
}

/* A name may not start with a dash, since ssh would take it for an option. */
static bool is_name(const char *text)
{
	return *text && *text != '-' && strlen(text) <= LONGEST_NAME &&
	       !text[strspn(text, NAME_CHARACTERS)];
}

static bool is_ipv6(struct mg_pool *pool, const char *text)
{
	const char *zone = mg_after(text, "%");
	struct in6_addr address;

	return inet_pton(AF_INET6, mg_before(pool, text, "%"), &address) == 1 &&
	       (!zone || is_name(zone));
}

/* Reads [user@]host[:N[:interface]]. Returns what is wrong, or NULL. */
static const char *read_host(struct reader *reader, const char *word, struct mg_host *host,
			     long *slots)
{
	struct mg_pool *pool = reader->pool;
	const char *count = NULL;

	if (mg_after(word, "@")) {
		host->user = mg_before(pool, word, "@");
		word = mg_after(word, "@");
	}
	if (is_ipv6(pool, word)) {
		host->name = word;
	} else if (word[0] == '[' && (mg_ends(word, "]") || mg_after(word, "]:"))) {
		host->name = mg_before(pool, word + 1, "]");
		count = mg_after(word, "]:");
	} else {
		host->name = mg_before(pool, word, ":");
		count = mg_after(word, ":");
	}
	if (host->user && !is_name(host->user))
		return mg_format(pool, "\"%s\" is not a user name", host->user);
	if (is_ipv6(pool, host->name))
		note_form(reader, IPV6);
	else if (!is_name(host->name) || word[0] == '[')
		return mg_format(pool, "\"%s\" is not a host name", word);
	if (!count)
		return NULL;
	note_form(reader, COLON_COUNT);
	*slots = mg_number(mg_before(pool, count, ":"));
	return *slots < 0 ? mg_format(pool, "\"%s\" is not a number of slots", count) : NULL;
}

/* Reads key=value words, with or without spaces around the sign. */
static const char *read_keys(struct reader *reader, const char *text, struct mg_host *host,
			     long *slots)
{
	struct mg_pool *pool = reader->pool;

	while (*(text += strspn(text, " \t"))) {
		const char *key = mg_before(pool, text, " \t=");
		const char *value;

		text += strcspn(text, " \t=");
		text += strspn(text, " \t");
		if (*text != '=' || !mg_among(key, COUNT_KEYS " " NUMBER_KEYS " " TEXT_KEYS))
			return mg_format(pool, "\"%s\" is not understood; a line holds one host",
					 key);
		text += 1 + strspn(text + 1, " \t");
		value = mg_before(pool, text, " \t");
		text += strcspn(text, " \t");
		if (mg_among(key, TEXT_KEYS) ? !*value : mg_number(value) < 0)
			return mg_format(pool, "\"%s\" is not a value for %s", value, key);
		if (mg_among(key, USER_KEYS) && !is_name(host->user = value))
			return mg_format(pool, "\"%s\" is not a user name", value);
		reader->hosts->own_ports |= mg_equal(key, "port");
		if (mg_among(key, COUNT_KEYS)) {
			*slots = mg_number(value);
			note_form(reader, SLOTS_KEY);
		}
	}
	return NULL;
}

static void add(struct mg_hosts *hosts, struct mg_host host, long slots)
{
	size_t known = hosts->seen.count;

	host.slots_before = hosts->slots;
	host.runs_before = hosts->runs;
	hosts->runs += !mg_equal(host.name, hosts->last_name);
	hosts->last_name = host.name;
	hosts->unsure |= slots == 0;
	hosts->slots += slots < 0 ? 1 : slots;
	hosts->slots_implied |= slots < 0;
	mg_groups_add(&hosts->seen, host.name, "", NULL);
	if (hosts->seen.count > known)
		MG_APPEND(hosts->findings->pool, hosts, host);
}

static const char *read_entry(struct reader *reader, const char *entry)
{
	struct mg_host host = { 0 };
	long slots = -1;
	const char *error;

	/* Open MPI's exclusions and relative nodes name no host to reach. */
	if (!*entry || mg_among(entry, "^* +n* +e* +E*")) {
		reader->hosts->unsure |= *entry != '\0';
		return NULL;
	}
	/* Open MPI also takes a rankfile's lines: "rank 0=host slot=1". */
	if (mg_equal(mg_before(reader->pool, entry, " \t"), "rank") && mg_after(entry, "="))
		entry = mg_before(reader->pool, mg_trim(reader->pool, mg_after(entry, "=")), " \t");
	error = read_host(reader, mg_before(reader->pool, entry, " \t"), &host, &slots);
	if (!error)
		error = read_keys(reader, entry + strcspn(entry, " \t"), &host, &slots);
	if (!error)
		add(reader->hosts, host, slots);
	return error;
}

void mg_hosts_add_list(struct mg_hosts *hosts, const char *list)
{
	struct reader reader = { hosts, hosts->findings->pool };
	struct mg_list entries = mg_split(reader.pool, list, ",");

	/* Slurm's ranges, which are commas inside brackets. */
	if (mg_after(list, "[") && !mg_after(list, ":") &&
	    mg_hostlist_expand(reader.pool, list).count)
		entries = mg_hostlist_expand(reader.pool, list);
	if (entries.count == 0)
		add_invalid(hosts, "an empty word is not a host name");
	MG_EACH_TEXT (entry, entries) {
		const char *error = read_entry(&reader, mg_trim(reader.pool, entry));

		if (error)
			add_invalid(hosts, error);
	}
}

/* The last character of the next LF, CRLF or CR, or else `end`. */
static const char *line_end(struct reader *reader, const char *text, const char *end)
{
	for (; text < end; text++) {
		if (*text == '\r')
			note_form(reader, CRLF);
		if (*text == '\n' || (*text == '\r' && (text + 1 == end || text[1] != '\n')))
			break;
	}
	return text;
}

/*
 * Takes from a line the text up to the next comment, and moves past that comment. Open MPI has C's
 * comments too, and one of those ends an entry as a line end does.
 */
static const char *next_entry(struct reader *reader, const char **line)
{
	const struct mg_launcher *launcher = reader->hosts->launcher;
	bool c_comments = !launcher || !mg_equal(launcher->protocol, "hydra");
	const char *start = reader->in_comment ? mg_after(*line, "*/") : *line;
	const char *end = start;

	if (!start)
		return *line = "";
	while (*end && *end != '#' &&
	       !(c_comments && (mg_starts(end, "//") || mg_starts(end, "/*"))))
		end++;
	reader->in_comment = mg_starts(end, "/*");
	*line = reader->in_comment ? end + 2 : "";
	return mg_strndup(reader->pool, start, (size_t)(end - start));
}

static const char *read_line(struct reader *reader, const char *start, size_t length)
{
	const char *error = NULL;
	const char *line;

	if (memchr(start, '\0', length))
		return "it holds a NUL byte; save the file as UTF-8";
	if (length > LONGEST_LINE)
		return mg_format(reader->pool, "it is longer than %d bytes", LONGEST_LINE);
	line = mg_strndup(reader->pool, start, length);
	while (*line) {
		const char *entry = next_entry(reader, &line);

		if (strchr(entry, '\t'))
			note_form(reader, TAB);
		error = mg_or(error, read_entry(reader, mg_trim(reader->pool, entry)));
	}
	return error;
}

static void warn_of_forms(const struct reader *reader, const char *name)
{
	const struct mg_launcher *launcher = reader->hosts->launcher;

	for (enum form form = 0; form < FORM_COUNT; form++) {
		if (!reader->first_use[form] ||
		    !mg_among(forms[form].name, launcher ? launcher->misreads : "bom"))
			continue;
		reader->hosts->unsure = true;
		MG_ADD_FINDING(reader->hosts->findings, MG_HOSTFILE_MISREAD, MG_WARN,
			       mg_format(reader->pool, "%s:%zu: %s misreads %s", name,
					 reader->first_use[form],
					 launcher ? launcher->name : "mpirun", forms[form].what),
			       forms[form].fix);
	}
}

void mg_hosts_add_text(struct mg_hosts *hosts, const char *name, const char *text, size_t length)
{
	struct reader reader = { hosts, hosts->findings->pool, 1 };
	const char *end = text + length;
	size_t errors = 0;

	if (length >= strlen(MG_BOM) && memcmp(text, MG_BOM, strlen(MG_BOM)) == 0) {
		note_form(&reader, BYTE_ORDER_MARK);
		text += strlen(MG_BOM);
	}
	for (; text < end && errors < MOST_ERRORS; reader.line++) {
		const char *newline = line_end(&reader, text, end);
		const char *error = read_line(&reader, text, (size_t)(newline - text));

		if (reader.line > MG_HOST_LIMIT) {
			add_invalid(hosts, mg_format(reader.pool, "%s has more than %d lines", name,
						     MG_HOST_LIMIT));
			return;
		}
		if (error)
			add_invalid(hosts,
				    mg_format(reader.pool, "%s:%zu: %s%s", name, reader.line, error,
					      ++errors < MOST_ERRORS ? "" : "; not reading on"));
		text = newline + (newline < end);
	}
	if (reader.in_comment && text == end)
		add_invalid(hosts, mg_format(reader.pool, "%s ends inside a /* comment", name));
	warn_of_forms(&reader, name);
}

void mg_hosts_add_file(struct mg_hosts *hosts, const char *path)
{
	struct mg_pool *pool = hosts->findings->pool;
	size_t length;
	const char *text = mg_read_file(pool, path, MG_HOSTFILE_LIMIT, &length);

	if (text)
		mg_hosts_add_text(hosts, path, text, length);
	else if (errno == EFBIG)
		add_invalid(hosts, mg_format(pool, "%s is larger than %zu MB", path,
					     MG_HOSTFILE_LIMIT >> 20));
	else
		add_invalid(hosts, mg_format(pool, "cannot read %s: %s", path, strerror(errno)));
}

struct mg_hosts mg_hosts_of_launch(const struct mg_launch *launch, struct mg_findings *findings)
{
	struct mg_hosts hosts = mg_hosts_new(findings, launch->launcher);
	const struct mg_list *files = &launch->mpirun.hostfiles;

	MG_EACH_TEXT (host, launch->mpirun.hosts)
		mg_hosts_add_list(&hosts, host);
	/* A pipe can be read only once, and that is mpirun's turn. */
	MG_EACH_TEXT (file, *files)
		if (!mg_among(file, "/dev/* /proc/* none HYDRA_USE_LOCALHOST") &&
		    !mg_is_stream(file))
			mg_hosts_add_file(&hosts, file);
	return hosts;
}
