/* The script that gives the flame graphs of a page zoom and search. */
#include "plugin/export/html/flame.h"

/*
 * The page allows no script but the one with this hash, because names come from untrusted files.
 * After a change to the script, tests/e2e/export_report.sh fails and prints the new hash.
 */
static const char script_source[] = "'sha256-dIIQnLBdEGyw41gekMU0xur6x9Tr1E4x0/291/KzRsM='";

static const char script[] =
	"\n"
	"for (const graph of document.querySelectorAll('.flame')) {\n"
	"  const top = graph.firstElementChild, labels = [...graph.querySelectorAll('a')];\n"
	"  const add = (parent, tag, properties) =>\n"
	"    parent.appendChild(Object.assign(document.createElement(tag), properties));\n"
	"  const tools = Object.assign(document.createElement('div'), {className: 'tools'});\n"
	"  const search = add(tools, 'input', {type: 'search', placeholder: 'Find a function'});\n"
	"  const reset = add(tools, 'button', {textContent: 'Zoom out', disabled: true});\n"
	"  const found = add(tools, 'span', {}), link = add(tools, 'a', {});\n"
	"  const hovered = Object.assign(document.createElement('p'), {className: 'hovered'});\n"
	"  hovered.textContent = 'Click a box to zoom in.';\n"
	"  graph.before(tools);\n"
	"  graph.after(hovered);\n"
	"  const parts = label => label.title.match(/^(.*): [\\d.]+%, ([\\d,]+)/);\n"
	"  const weight = label => +parts(label)[2].replaceAll(',', '');\n"
	"  const total = [...top.children].reduce((sum, box) => sum + weight(box.firstChild), 0);\n"
	"  let zoomed = top;\n"
	"  const zoom = box => {\n"
	"    zoomed = box;\n"
	"    for (const old of graph.querySelectorAll('.open, .above')) old.className = '';\n"
	"    for (let at = box; at != top; at = at.parentNode) {\n"
	"      at.classList.add('open');\n"
	"      at.parentNode.classList.add('above');\n"
	"    }\n"
	"    const long = labels.filter(label => label.dataset.long);\n"
	"    const widths = long.map(label => label.clientWidth);\n"
	"    long.forEach((label, i) => {\n"
	"      label.dataset.short ?\?= label.textContent;\n"
	"      const {long, medium, short} = label.dataset;\n"
	"      label.textContent = [long, medium].find(name => widths[i] > 7 * name?.length) ?\? short;\n"
	"    });\n"
	"    reset.disabled = box == top;\n"
	"    const section = box != top && box.firstChild.getAttribute('href');\n"
	"    link.textContent = section ? 'Go to its code' : '';\n"
	"    if (section) link.href = section;\n"
	"    search.oninput();\n"
	"    if (box != top) box.firstChild.scrollIntoView({block: 'nearest'});\n"
	"  };\n"
	"  graph.onclick = event => {\n"
	"    if (event.target.tagName != 'A') return;\n"
	"    event.preventDefault();\n"
	"    zoom(event.target.parentNode);\n"
	"  };\n"
	"  graph.onmouseover = event => {\n"
	"    if (event.target.title) hovered.textContent = event.target.title;\n"
	"  };\n"
	"  reset.onclick = () => zoom(top);\n"
	"  const matched = box => [...box.children].reduce((sum, child) => sum +\n"
	"    (child.tagName == 'A' ? 0 : child.firstChild.classList.contains('match')\n"
	"      ? weight(child.firstChild) : matched(child)), 0);\n"
	"  search.oninput = () => {\n"
	"    const text = search.value.toLowerCase();\n"
	"    for (const label of labels)\n"
	"      label.classList.toggle('match', !!text && parts(label)[1].toLowerCase().includes(text));\n"
	"    const share = (box, all) => (100 * matched(box) / all).toFixed(2);\n"
	"    found.textContent = text && `Found in ${share(top, total)}% of the graph` + (zoomed == top ? ''\n"
	"      : `, and below the zoomed box in ${share(zoomed, weight(zoomed.firstChild))}% of it`);\n"
	"  };\n"
	"}\n";

void flame_page_begin(struct text *out)
{
	text_printf(
		out,
		"<!DOCTYPE html>\n<html lang=en>\n<head>\n<meta charset=utf-8>\n"
		"<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
		"<meta http-equiv=Content-Security-Policy "
		"content=\"default-src 'none'; style-src 'unsafe-inline'; script-src %s\">\n<title>",
		script_source);
}

void flame_page_end(struct text *out)
{
	text_printf(out, "<script>%s</script>\n</body>\n</html>\n", script);
}
