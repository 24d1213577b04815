#include "plugin/view/source_text.h"

#include <support/util.h>

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
	MAX_FILE_SIZE = 64 << 20,
	TAB_WIDTH = 8,
};

struct source_file {
	struct text text; /* each line ends in a NUL */
	VEC(size_t) starts;
};

/*
 * libdw already prefixes the compilation directory to the files inside it, even if that directory
 * is relative.
 */
static bool lacks_directory(const struct bt_line *line)
{
	return *line->file != '/' && line->directory && *line->directory &&
	       !(starts_with(line->file, line->directory) &&
		 line->file[strlen(line->directory)] == '/');
}

void text_add_source_path(struct text *path, const struct bt_line *line)
{
	if (lacks_directory(line))
		text_printf(path, "%s/", line->directory);
	text_add(path, line->file);
}

/* Appends a path without its "." parts, and without each folder that a later ".." cancels. */
static void add_without_detours(struct text *out, const char *path)
{
	size_t start, folders = 0;

	if (*path == '/')
		text_add(out, "/");
	start = out->bytes.count;
	while (*path && !out->failed) {
		const size_t size = strcspn(path, "/");
		const bool is_up = size == 2 && starts_with(path, "..");

		if (is_up && folders) {
			folders--;
			while (out->bytes.count > start &&
			       out->bytes.items[--out->bytes.count] != '/')
				;
		} else if (size > 1 || (size == 1 && *path != '.')) {
			if (out->bytes.count > start)
				text_add(out, "/");
			text_add_bytes(out, path, size);
			folders += !is_up;
		}
		path += size + (path[size] == '/');
	}
}

void text_add_plain_source_path(struct text *plain, const struct bt_line *line)
{
	AUTO_FREE struct text path = { 0 };

	text_add_source_path(&path, line);
	add_without_detours(plain, text_string(&path));
	plain->failed |= path.failed;
}

void text_add_source_name(struct text *name, const struct bt_line *line)
{
	AUTO_FREE struct text path = { 0 };
	AUTO_FREE struct text plain = { 0 };
	bool is_misled;

	text_add_source_path(&path, line);
	add_without_detours(&plain, text_string(&path));
	/* After a symbolic link to a folder, ".." does not lead back to the parent in the path. */
	is_misled = strstr(text_string(&path), "/../") && !access(text_string(&path), F_OK) &&
		    !is_same_file(text_string(&path), text_string(&plain));
	text_add(name, text_string(is_misled ? &path : &plain));
	name->failed |= path.failed || plain.failed;
}

static void add_line(struct source_file *file, const char *line)
{
	const size_t start = file->text.bytes.count;

	for (;; line++) {
		const size_t plain = strcspn(line, "\t\r\n");

		text_add_bytes(&file->text, line, plain);
		line += plain;
		if (*line != '\t')
			break;
		text_add_spaces(&file->text,
				TAB_WIDTH - (file->text.bytes.count - start) % TAB_WIDTH);
	}
	text_add_bytes(&file->text, "", 1);
	file->text.failed |= !vec_push(&file->starts, start);
}

static bool find_under(const char *folder, const char *ending, struct text *path)
{
	const size_t before = path->bytes.count;
	struct stat status;

	text_printf(path, "%s/%s", folder, ending);
	if (!path->failed && !stat(text_string(path) + before, &status) && S_ISREG(status.st_mode))
		return true;
	path->bytes.count = before;
	return false;
}

void source_files_locate(const struct source_files *sources, const struct bt_line *line,
			 struct text *path)
{
	AUTO_FREE struct text recorded = { 0 };

	text_add_plain_source_path(&recorded, line);
	path->failed |= recorded.failed;
	for (const char *ending = text_string(&recorded); ending; ending = strchr(ending, '/')) {
		ending += strspn(ending, "/");
		vec_each(folder, sources->folders)
			if (find_under(*folder, ending, path))
				return;
	}
	text_add_source_path(path, line);
}

static void read_file(const struct source_files *sources, struct source_file *file,
		      const struct bt_line *line)
{
	AUTO_FREE struct text path = { 0 };
	struct stat status;
	char *buffer = NULL;
	size_t size = 0;
	FILE *stream;

	source_files_locate(sources, line, &path);
	file->text.failed = path.failed;
	/* Debug information can name any file, and reading a pipe or a device would block. */
	if (stat(text_string(&path), &status) || !S_ISREG(status.st_mode) || !status.st_size ||
	    status.st_size > MAX_FILE_SIZE)
		return;
	stream = fopen(text_string(&path), "re");
	if (!stream) {
		file->text.failed |= errno == ENOMEM;
		return;
	}
	while (getline(&buffer, &size, stream) >= 0)
		add_line(file, buffer);
	file->text.failed |= !feof(stream) && errno == ENOMEM;
	free(buffer);
	fclose(stream);
}

const char *source_text(struct source_files *sources, const struct bt_line *line)
{
	uint64_t name, directory, number;
	const struct source_file *file;

	if (!line->file)
		return NULL;
	name = hash_text(line->file);
	directory = line->directory ? hash_text(line->directory) : 0;
	number = map_get(&sources->by_name, name, directory);
	if (!number) {
		if (!vec_push(&sources->files, (struct source_file){ 0 })) {
			sources->failed = true;
			return NULL;
		}
		number = sources->files.count;
		map_put(&sources->by_name, name, directory, number);
		read_file(sources, vec_last(&sources->files), line);
	}
	file = &sources->files.items[number - 1];
	sources->failed |= file->text.failed;
	if (file->text.failed || line->number - 1 >= file->starts.count)
		return NULL;
	return file->text.bytes.items + file->starts.items[line->number - 1];
}

void source_files_free(struct source_files *sources)
{
	vec_each(file, &sources->files) {
		text_free(&file->text);
		vec_free(&file->starts);
	}
	vec_free(&sources->files);
	map_free(&sources->by_name);
}
