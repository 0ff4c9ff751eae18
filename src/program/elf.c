// SPDX-License-Identifier: GPL-2.0-or-later
#include "mpiguard/probe.h"

#include "mpiguard/lazy.h"

#include <gelf.h>
#include <string.h>
#include <unistd.h>

#define LIBELF "libelf.so.1"
#define elf_begin MG_LAZY(LIBELF, elf_begin)
#define elf_end MG_LAZY(LIBELF, elf_end)
#define elf_getdata MG_LAZY(LIBELF, elf_getdata)
#define elf_getdata_rawchunk MG_LAZY(LIBELF, elf_getdata_rawchunk)
#define elf_getscn MG_LAZY(LIBELF, elf_getscn)
#define elf_getshdrstrndx MG_LAZY(LIBELF, elf_getshdrstrndx)
#define elf_kind MG_LAZY(LIBELF, elf_kind)
#define elf_ndxscn MG_LAZY(LIBELF, elf_ndxscn)
#define elf_nextscn MG_LAZY(LIBELF, elf_nextscn)
#define elf_strptr MG_LAZY(LIBELF, elf_strptr)
#define elf_version MG_LAZY(LIBELF, elf_version)
#define gelf_getdyn MG_LAZY(LIBELF, gelf_getdyn)
#define gelf_getnote MG_LAZY(LIBELF, gelf_getnote)
#define gelf_getphdr MG_LAZY(LIBELF, gelf_getphdr)
#define gelf_getshdr MG_LAZY(LIBELF, gelf_getshdr)
#define gelf_getsym MG_LAZY(LIBELF, gelf_getsym)

#define BUILD_DIGITS 12
#define X86_LEVEL_NEEDED 0xc0008002
#define HEADERS_SIZE 4096
#define FETCHED_SECTIONS 64

struct mg_elf {
	struct mg_pool *pool;
	Elf *file;
	struct mg_file source;
	bool *fetched; /* by section */
};

struct section {
	GElf_Shdr header;
	Elf_Data *data; /* NULL if there is no such section */
};

/* libelf reads both tables of headers at once. */
static void fetch_headers(const struct mg_file *source)
{
	Elf64_Ehdr header;

	mg_file_fetch(source, 0, HEADERS_SIZE);
	if (source->unfetched && pread(source->fd, &header, sizeof(header), 0) == sizeof(header))
		mg_file_fetch(source, header.e_shoff,
			      (uint64_t)header.e_shnum * header.e_shentsize);
}

struct mg_elf *mg_elf_open_in(const struct mg_image *image, struct mg_pool *pool, const char *path)
{
	struct mg_elf *elf = mg_alloc(pool, 1, sizeof(*elf));

	if (!elf || elf_version(EV_CURRENT) == EV_NONE)
		return NULL;
	elf->pool = pool;
	elf->fetched = mg_alloc(pool, FETCHED_SECTIONS, sizeof(bool));
	elf->source = mg_file_open(image, path);
	if (elf->source.fd < 0)
		return NULL;
	fetch_headers(&elf->source);
	elf->file = elf_begin(elf->source.fd, ELF_C_READ_MMAP, NULL);
	if (elf->file && elf_kind(elf->file) == ELF_K_ELF)
		return elf;
	mg_elf_close(&elf);
	return NULL;
}

struct mg_elf *mg_elf_open(struct mg_pool *pool, const char *path)
{
	return mg_elf_open_in(NULL, pool, path);
}

void mg_elf_close(struct mg_elf **elf)
{
	if (!*elf)
		return;
	elf_end((*elf)->file);
	close((*elf)->source.fd);
}

static void fetch_section(const struct mg_elf *elf, size_t index)
{
	bool tracked = elf->fetched && index < FETCHED_SECTIONS;
	GElf_Shdr header;

	if (!(tracked && elf->fetched[index]) &&
	    gelf_getshdr(elf_getscn(elf->file, index), &header))
		mg_file_fetch(&elf->source, header.sh_offset, header.sh_size);
	if (tracked)
		elf->fetched[index] = true;
}

static struct section find_section(const struct mg_elf *elf, const char *name)
{
	struct section found = { 0 };
	size_t names;

	if (!elf || elf_getshdrstrndx(elf->file, &names) != 0)
		return found;
	fetch_section(elf, names);
	for (Elf_Scn *scn = elf_nextscn(elf->file, NULL); scn; scn = elf_nextscn(elf->file, scn)) {
		if (gelf_getshdr(scn, &found.header) &&
		    mg_equal(elf_strptr(elf->file, names, found.header.sh_name), name)) {
			Elf_Data *data;

			fetch_section(elf, elf_ndxscn(scn));
			fetch_section(elf, found.header.sh_link);
			data = elf_getdata(scn, NULL);
			found.data = data && data->d_buf ? data : NULL;
			break;
		}
	}
	return found;
}

const char *mg_elf_interpreter(const struct mg_elf *elf)
{
	struct section interp = find_section(elf, ".interp");

	return interp.data ? mg_strndup(elf->pool, interp.data->d_buf, interp.data->d_size) : NULL;
}

static struct mg_list dynamic_strings(const struct mg_elf *elf, int tag)
{
	struct section dynamic = find_section(elf, ".dynamic");
	struct mg_list strings = { .pool = elf ? elf->pool : NULL };
	GElf_Dyn entry;

	for (int i = 0; elf && dynamic.data && gelf_getdyn(dynamic.data, i, &entry); i++) {
		const char *text =
			entry.d_tag == tag
				? elf_strptr(elf->file, dynamic.header.sh_link, entry.d_un.d_val)
				: NULL;

		if (text)
			mg_list_add(&strings, mg_strdup(elf->pool, text));
	}
	return strings;
}

struct mg_list mg_elf_needed(const struct mg_elf *elf)
{
	return dynamic_strings(elf, DT_NEEDED);
}

const char *mg_elf_search_path(const struct mg_elf *elf, bool *inherited)
{
	struct mg_list paths = dynamic_strings(elf, DT_RUNPATH);

	*inherited = paths.count == 0;
	if (*inherited)
		paths = dynamic_strings(elf, DT_RPATH);
	return *mg_items(paths);
}

/* The file's bytes that the loader maps at an address. */
static Elf_Data *dynamic_entries_at(const struct mg_elf *elf, GElf_Addr address)
{
	Elf_Data *data = NULL;
	GElf_Phdr load;

	for (int i = 0; gelf_getphdr(elf->file, i, &load); i++)
		if (load.p_type == PT_LOAD && address - load.p_vaddr < load.p_filesz)
			data = elf_getdata_rawchunk(
				elf->file, (int64_t)(load.p_offset + address - load.p_vaddr),
				load.p_filesz - (address - load.p_vaddr), ELF_T_DYN);
	return data;
}

/* By the program headers, as the loader reads it: a file need have no sections. */
bool mg_elf_audited(const struct mg_elf *elf)
{
	GElf_Phdr header;
	GElf_Dyn entry;

	for (int i = 0; elf && gelf_getphdr(elf->file, i, &header); i++) {
		Elf_Data *data = header.p_type == PT_DYNAMIC
					 ? dynamic_entries_at(elf, header.p_vaddr)
					 : NULL;

		for (int n = 0; data && gelf_getdyn(data, n, &entry) && entry.d_tag != DT_NULL; n++)
			if (entry.d_tag == DT_AUDIT || entry.d_tag == DT_DEPAUDIT)
				return true;
	}
	return false;
}

bool mg_elf_truncated(const struct mg_elf *elf)
{
	uint64_t size = elf ? (uint64_t)lseek(elf->source.fd, 0, SEEK_END) : 0;
	GElf_Phdr load;

	for (int i = 0; elf && gelf_getphdr(elf->file, i, &load); i++)
		if (load.p_type == PT_LOAD && load.p_filesz > 0 &&
		    load.p_offset + load.p_filesz > size)
			return true;
	return false;
}

/* The contents of the one note in a section. */
static struct mg_constants note_in(const struct mg_elf *elf, const char *name)
{
	struct section section = find_section(elf, name);
	size_t owner, start;
	GElf_Nhdr note;

	if (!section.data || !gelf_getnote(section.data, 0, &note, &owner, &start))
		return (struct mg_constants){ 0 };
	return (struct mg_constants){ (char *)section.data->d_buf + start,
				      (char *)section.data->d_buf + start + note.n_descsz };
}

const char *mg_elf_build(const struct mg_elf *elf)
{
	struct mg_constants id = note_in(elf, ".note.gnu.build-id");
	struct mg_buffer text = { .pool = elf->pool };

	for (const char *byte = id.start; byte < id.end && text.length < BUILD_DIGITS; byte++)
		mg_append(&text, "%02x", (unsigned char)*byte);
	return text.length ? text.data
			   : mg_format(elf->pool, "of %jd bytes",
				       (intmax_t)lseek(elf->source.fd, 0, SEEK_END));
}

unsigned mg_elf_x86_level(const struct mg_elf *elf)
{
	struct mg_constants rest = note_in(elf, ".note.gnu.property");
	struct {
		uint32_t type, size, bits, padding;
	} property;

	for (; rest.start && (size_t)(rest.end - rest.start) >= sizeof(property);
	     rest.start += sizeof(property)) {
		memcpy(&property, rest.start, sizeof(property));
		if (property.size != sizeof(property.bits))
			break;
		if (property.type == X86_LEVEL_NEEDED && property.bits)
			return 32 - (unsigned)__builtin_clz(property.bits);
	}
	return 0;
}

/* `first` receives the first match. */
static struct mg_list symbols(const struct mg_elf *elf, const char *patterns, bool defined,
			      GElf_Sym *first)
{
	struct section table = find_section(elf, ".dynsym");
	struct mg_list names = { .pool = elf ? elf->pool : NULL };
	GElf_Sym symbol;

	for (int i = 0; elf && table.data && gelf_getsym(table.data, i, &symbol); i++) {
		const char *name;

		if ((symbol.st_shndx != SHN_UNDEF) != defined)
			continue;
		name = elf_strptr(elf->file, table.header.sh_link, symbol.st_name);
		if (!mg_among(name, patterns))
			continue;
		if (first && names.count == 0)
			*first = symbol;
		mg_list_add(&names, mg_strdup(elf->pool, name));
	}
	return names;
}

struct mg_list mg_elf_imports(const struct mg_elf *elf, const char *patterns)
{
	return symbols(elf, patterns, false, NULL);
}

struct mg_list mg_elf_exports(const struct mg_elf *elf, const char *patterns)
{
	return symbols(elf, patterns, true, NULL);
}

/* The read-only bytes from an exported symbol to the end of their section. */
static struct mg_constants symbol_bytes(const struct mg_elf *elf, const char *name)
{
	struct section rodata = find_section(elf, ".rodata");
	GElf_Sym symbol = { 0 };
	const char *start;

	if (!rodata.data || symbols(elf, name, true, &symbol).count == 0 ||
	    symbol.st_value - rodata.header.sh_addr >= rodata.data->d_size)
		return (struct mg_constants){ 0 };
	start = rodata.data->d_buf;
	return (struct mg_constants){ start + (symbol.st_value - rodata.header.sh_addr),
				      start + rodata.data->d_size };
}

const char *mg_elf_symbol_text(const struct mg_elf *elf, const char *name)
{
	struct mg_constants bytes = symbol_bytes(elf, name);

	return bytes.start ? mg_strndup(elf->pool, bytes.start, (size_t)(bytes.end - bytes.start))
			   : NULL;
}

uint32_t mg_elf_symbol_number(const struct mg_elf *elf, const char *name)
{
	struct mg_constants bytes = symbol_bytes(elf, name);
	uint32_t number = 0;

	if (bytes.start && (size_t)(bytes.end - bytes.start) >= sizeof(number))
		memcpy(&number, bytes.start, sizeof(number));
	return number;
}

struct mg_constants mg_elf_constants(const struct mg_elf *elf)
{
	struct section rodata = find_section(elf, ".rodata");
	const char *last = rodata.data ? memrchr(rodata.data->d_buf, 0, rodata.data->d_size) : NULL;

	if (!last)
		return (struct mg_constants){ 0 };
	return (struct mg_constants){ rodata.data->d_buf, last + 1 };
}

const char *mg_constants_find(struct mg_constants constants, const char *text)
{
	if (!constants.start)
		return NULL;
	return memmem(constants.start, (size_t)(constants.end - constants.start), text,
		      strlen(text));
}
