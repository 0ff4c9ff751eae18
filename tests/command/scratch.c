// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes and removes a test's folder. A test that fails leaves it in /tmp. */
#include "command.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define STAND_INS MG_SOURCE_DIR "/tests/command/stand-ins/"
#define PLUGIN_FILE "/spank_mpiguard.so"
#define OWN_FOLDER "/proc/self/cwd"

static char folder[] = "/tmp/command-test-XXXXXX";
static char plugin[] = MG_PLUGIN;
static int build_folder;

static void give_away(const char *path)
{
	ck_assert(geteuid() != 0 || chown(path, NOBODY, NOBODY) == 0);
}

static void write_file(const char *path, const char *bytes, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0755);

	ck_assert(fd >= 0 && write(fd, bytes, size) == (ssize_t)size && close(fd) == 0);
	give_away(path);
}

static char *read_file(const char *path, size_t *size)
{
	int fd = openat(build_folder, path, O_RDONLY | O_CLOEXEC);
	struct stat status = { 0 };
	char *bytes;

	ck_assert_msg(fd >= 0 && fstat(fd, &status) == 0, "cannot read %s; run make first", path);
	*size = (size_t)status.st_size;
	bytes = malloc(*size + 1);
	ck_assert(bytes && read(fd, bytes, *size) == status.st_size);
	close(fd);
	return bytes;
}

void copy_in(const char *from, const char *to)
{
	size_t size;
	char *bytes = read_file(from, &size);

	write_file(to, bytes, size);
	free(bytes);
}

/*
 * enable wants the plugin where "make install" puts it. So the copy of the command gets another
 * path in place of that one, of the same length, which leads to the current folder.
 */
static void install_command(void)
{
	size_t room = strlen(plugin) - strlen(PLUGIN_FILE);
	const char *start = room < strlen(OWN_FOLDER) ? "." : OWN_FOLDER;
	size_t size;
	char *bytes = read_file("mpiguard", &size);

	memset(plugin, '/', room);
	for (size_t i = 0; start[i]; i++)
		plugin[i] = start[i];
	for (char *at = bytes;
	     (at = memmem(at, size - (size_t)(at - bytes), MG_PLUGIN, sizeof(plugin))); at++)
		memcpy(at, plugin, sizeof(plugin));
	write_file("bin/mpiguard", bytes, size);
	free(bytes);
	copy_in(".libs" PLUGIN_FILE, "." PLUGIN_FILE);
}

static void install_stand_ins(void)
{
	static const char *const names[] = { "add-pmix", "mpicc", "mpirun", "scontrol",
					     "sinfo",	 "srun",  "ssh" };
	char from[PATH_MAX];
	char text[PATH_MAX];

	for (int i = 0; i < COUNT(names); i++) {
		(void)snprintf(from, sizeof(from), "%s%s", STAND_INS, names[i]);
		(void)snprintf(text, sizeof(text), "bin/%s", names[i]);
		copy_in(from, text);
	}
	(void)snprintf(text, sizeof(text), "PluginDir=%s/plugins\n", folder);
	write_file("etc/slurm.conf", text, strlen(text));
	write_file("plugins/mpi_pmi2.so", "", 0);
}

static void set_environment(void)
{
	const char *inherited = getenv("PATH");
	char conf[PATH_MAX];
	char *path;

	ck_assert_int_gt(asprintf(&path, "%s/bin:%s", folder, inherited ? inherited : "/usr/bin"),
			 0);
	(void)snprintf(conf, sizeof(conf), "%s/etc/slurm.conf", folder);
	clearenv();
	setenv("PATH", path, 1);
	setenv("HOME", folder, 1);
	setenv("PLUGIN", plugin, 1);
	setenv("SLURM_CONF", conf, 1);
	/* A busy machine must not turn a check into a warning. */
	setenv("MPIGUARD_TIMEOUT", "100", 1);
	/* Without it, mpiguard run looks up this machine's name. */
	setenv("HYDRA_IFACE", "lo", 1);
	free(path);
}

void scratch_create(void)
{
	static const char *const folders[] = { "bin", "etc", "plugins" };

	umask(022);
	build_folder = open(".", O_RDONLY | O_CLOEXEC);
	ck_assert(build_folder >= 0 && mkdtemp(folder) && chdir(folder) == 0);
	for (int i = 0; i < COUNT(folders); i++) {
		ck_assert_int_eq(mkdir(folders[i], 0755), 0);
		give_away(folders[i]);
	}
	install_command();
	install_stand_ins();
	set_environment();
	give_away(folder);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

void scratch_remove(void)
{
	ck_assert_int_eq(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}
