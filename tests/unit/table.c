/* Tests the table writer: its formats, its escaping and its row cache. */
#include "plugin/text/table.h"
#include "tests/unit/unit.h"

enum {
	COUNT,
	NAME,
	ADDRESS,
};

static const struct column columns[] = { { "count", "Count", COLUMN_NUMBER, 0 },
					 { "name", "Name", COLUMN_TEXT, 0 },
					 { "address", "Address", COLUMN_TEXT, 0 } };
static const struct column_choice all = { { COUNT, NAME, ADDRESS }, 3 };

struct page {
	struct text text;
	struct host host;
	struct output output;
	struct table table;
};

static bool keep(void *context, const char *bytes, size_t size)
{
	text_add_bytes(context, bytes, size);
	return true;
}

static void begin(struct page *page, enum format format, uint64_t varying)
{
	*page = (struct page){ .host = { .write = keep, .context = &page->text },
			       .output.host = &page->host };
	table_begin(&page->table, &page->output, format, columns, &all, varying);
}

static const char *end(struct page *page)
{
	table_end(&page->table);
	text_free(&page->output.text);
	return text_string(&page->text);
}

static void expect_rows(enum format format, const char *name, const char *expected)
{
	struct page page;

	begin(&page, format, 0);
	table_number(&page.table, COUNT, 1234567);
	table_text(&page.table, NAME, name);
	table_address(&page.table, ADDRESS, UINT64_MAX);
	table_end_row(&page.table);
	table_end_row(&page.table);
	EXPECT_TEXT(end(&page), expected);
	text_free(&page.text);
}

TEST(table, unknown_is_a_dash_or_null)
{
	expect_rows(FORMAT_TABLE, "d\xc3\xa9j\xc3\xa0 vu",
		    "  Count  Name     Address\n"
		    "1234567  d\xc3\xa9j\xc3\xa0 vu  0xffffffffffffffff\n"
		    "      -  -        -\n");
	expect_rows(FORMAT_TSV, "a b",
		    "count\tname\taddress\n1234567\ta b\t0xffffffffffffffff\n-\t-\t-\n");
}

TEST(table, names_stay_text)
{
	static const char name[] = "a\t\n\"\\\x1b\xff\xc2\x9b";

	expect_rows(
		FORMAT_TSV, name,
		"count\tname\taddress\n1234567\ta\\t\\n\"\\\\x1b\\xff\\xc2\\x9b\t0xffffffffffffffff\n-\t-\t-\n");
	expect_rows(
		FORMAT_JSON, name,
		"{\"count\":1234567,\"name\":\"a\\u0009\\u000a\\\"\\\\\\u001b\\ufffd\\ufffd\\ufffd\",\"address\":\"0xffffffffffffffff\"}\n"
		"{\"count\":null,\"name\":null,\"address\":null}\n");
}

TEST(table, a_name_in_tsv_does_not_begin_like_a_formula_or_a_quoted_field)
{
	for (const char *first = "=+-@\"'"; *first; first++) {
		AUTO_FREE struct text rows = { 0 };

		text_printf(
			&rows,
			"count\tname\taddress\n1234567\t\\x%02x1%c\t0xffffffffffffffff\n-\t-\t-\n",
			*first, *first);
		expect_rows(FORMAT_TSV, (char[]){ *first, '1', *first, '\0' }, text_string(&rows));
	}
}

static const char *write_many(struct page *page, enum format format, bool keeping,
			      uint64_t *repeats)
{
	begin(page, format, 1U << COUNT);
	for (uint64_t i = 0; i < 5000; i++) {
		const struct row_key key = { { i % 700 } };

		if (i % 3 == 0)
			table_number(&page->table, COUNT, i);
		if (keeping && table_repeat(&page->table, &key)) {
			++*repeats;
			continue;
		}
		table_text(&page->table, NAME,
			   &"a name that is longer than one stride of the copy"[i % 700 % 50]);
		table_address(&page->table, ADDRESS, i % 700);
		if (keeping)
			table_end_cached_row(&page->table, &key);
		else
			table_end_row(&page->table);
	}
	return end(page);
}

TEST(table, cached_rows_equal_fresh_ones)
{
	for (enum format format = FORMAT_TABLE; format <= FORMAT_JSON; format++) {
		struct page fresh, kept;
		uint64_t repeats = 0;

		CU_ASSERT(!strcmp(write_many(&fresh, format, false, &repeats),
				  write_many(&kept, format, true, &repeats)));
		CU_ASSERT(repeats > 3000);
		text_free(&fresh.text);
		text_free(&kept.text);
	}
}

TEST(table, numbers)
{
	AUTO_FREE struct text text = { 0 };

	text_add_fixed(&text, 5, 2);
	text_add(&text, " ");
	text_add_fixed(&text, UINT64_MAX, 9);
	text_add(&text, " ");
	text_add_grouped(&text, 1002003);
	text_add(&text, " ");
	text_add_hex(&text, 0);
	EXPECT_TEXT(text_string(&text), "0.05 18446744073.709551615 1,002,003 0x0");
}
