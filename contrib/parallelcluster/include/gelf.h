// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The part of libelf's binary interface that mpiguard uses. Every ParallelCluster image has the
 * library, but a head node without a package repository may have no way to get its headers.
 */
#pragma once

#include <elf.h>
#include <stddef.h>
#include <stdint.h>

#define ELF_C_READ_MMAP 8
#define ELF_K_ELF 3
#define ELF_T_DYN 2

typedef struct Elf Elf;
typedef struct Elf_Scn Elf_Scn;
typedef Elf64_Addr GElf_Addr;
typedef Elf64_Dyn GElf_Dyn;
typedef Elf64_Nhdr GElf_Nhdr;
typedef Elf64_Phdr GElf_Phdr;
typedef Elf64_Shdr GElf_Shdr;
typedef Elf64_Sym GElf_Sym;

/* The library allocates these, so the members after the last that we read are left out. */
typedef struct {
	void *d_buf;
	unsigned d_type;
	unsigned d_version;
	size_t d_size;
} Elf_Data;

unsigned elf_version(unsigned version);
Elf *elf_begin(int fd, unsigned command, Elf *archive);
int elf_end(Elf *file);
unsigned elf_kind(Elf *file);
int elf_getshdrstrndx(Elf *file, size_t *index);
Elf_Scn *elf_getscn(Elf *file, size_t index);
Elf_Scn *elf_nextscn(Elf *file, Elf_Scn *section);
size_t elf_ndxscn(Elf_Scn *section);
char *elf_strptr(Elf *file, size_t section, size_t offset);
Elf_Data *elf_getdata(Elf_Scn *section, Elf_Data *previous);
Elf_Data *elf_getdata_rawchunk(Elf *file, int64_t offset, size_t size, unsigned type);
GElf_Phdr *gelf_getphdr(Elf *file, int index, GElf_Phdr *header);
GElf_Shdr *gelf_getshdr(Elf_Scn *section, GElf_Shdr *header);
GElf_Dyn *gelf_getdyn(Elf_Data *data, int index, GElf_Dyn *entry);
GElf_Sym *gelf_getsym(Elf_Data *data, int index, GElf_Sym *symbol);
size_t gelf_getnote(Elf_Data *data, size_t offset, GElf_Nhdr *note, size_t *owner,
		    size_t *contents);
