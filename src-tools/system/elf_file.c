// SPDX-License-Identifier: GPL-2.0-only
#include <gelf.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "system/elf_file.h"

DEFINE_AUTO(Elf *, elf_end)

/* The linker's name for this program's own header. */
extern const ElfW(Ehdr) __ehdr_start;

static Elf *open_elf(const struct contents *contents)
{
	elf_version(EV_CURRENT);
	return elf_memory(contents->bytes, contents->size);
}

static void read_soname(Elf *elf, Elf_Scn *section, size_t strings, struct elf_file *file)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
		const char *name = entry.d_tag == DT_SONAME ?
					   elf_strptr(elf, strings, entry.d_un.d_val) :
					   NULL;

		if (name)
			snprintf(file->soname, sizeof(file->soname), "%s", name);
	}
}

static void read_interpreter(Elf *elf, const struct contents *contents, struct elf_file *file)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP && segment.p_offset < contents->size)
			path_format(file->interpreter, "%s", contents->bytes + segment.p_offset);
}

bool elf_file_parse(const struct contents *contents, struct elf_file *file)
{
	AUTO(elf_end) Elf *elf = open_elf(contents);
	Elf_Scn *section = NULL;
	GElf_Ehdr header;

	memset(file, 0, sizeof(*file));
	if (!elf || !gelf_getehdr(elf, &header))
		return false;

	file->native = header.e_machine == __ehdr_start.e_machine &&
		       header.e_ident[EI_CLASS] == __ehdr_start.e_ident[EI_CLASS];
	/* Linkers put the table of sections last. */
	file->is_cut_off = header.e_shoff > contents->size ||
			   (size_t)header.e_shnum * header.e_shentsize >
				   contents->size - header.e_shoff;
	read_interpreter(elf, contents, file);
	while ((section = elf_nextscn(elf, section))) {
		GElf_Shdr description;

		if (gelf_getshdr(section, &description) && description.sh_type == SHT_DYNAMIC)
			read_soname(elf, section, description.sh_link, file);
	}
	return true;
}

bool elf_file_section(const struct contents *contents, const char *name, struct contents *section)
{
	AUTO(elf_end) Elf *elf = open_elf(contents);
	Elf_Scn *next = NULL;
	size_t names;

	*section = (struct contents){ 0 };
	while (elf && !elf_getshdrstrndx(elf, &names) && (next = elf_nextscn(elf, next))) {
		GElf_Shdr header;
		const char *found =
			gelf_getshdr(next, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;

		if (found && !strcmp(found, name) && header.sh_offset < contents->size &&
		    header.sh_size <= contents->size - header.sh_offset)
			*section = (struct contents){ contents->bytes + header.sh_offset,
						      header.sh_size };
	}
	return section->size && !section->bytes[section->size - 1];
}
