#include "report/render/markup.h"

const char markup_style[] =
	":root{color-scheme:light dark;--back:#f4f5f7;--card:#fff;--ink:#1b2230;--soft:#586174;"
	"--rule:#e0e3e9;--well:#f1f3f6;--clean:#5fae93;--suspect:#eab040;--bad:#c93c37;"
	"--unverified:#b4bcc9;--level:#6f9bd1;"
	"--failed:#5b5f97;--h1:#fef0e6;--h2:#fdd5b8;--h3:#f9a878;--h4:#c94a2b;--h5:#8f1d1d}\n"
	"@media screen and (prefers-color-scheme:dark){:root{--back:#12151b;--card:#1b2029;"
	"--ink:#e5e8ee;--soft:#9ba5b7;--rule:#2e3542;--well:#252b37;--clean:#3f8f76;--bad:#ef6a62;"
	"--unverified:#5d6675;--level:#4c76ab;"
	"--failed:#9599d8;--h1:#33292a;--h2:#50322b;--h3:#7a3d2b;--h4:#a63d27;--h5:#cf3328}}\n"
	"*{box-sizing:border-box;print-color-adjust:exact}\n"
	"body{margin:0 auto;padding:32px 20px;max-width:1120px;background:var(--back);"
	"color:var(--ink);font:15px/1.5 system-ui,'Segoe UI',Roboto,Helvetica,Arial,sans-serif;"
	"font-variant-numeric:tabular-nums;overflow-wrap:anywhere}\n"
	"h1{margin:0;font-size:26px}h2{margin:0;font-size:18px}h3{margin:0;font-size:16px}\n"
	"p{margin:4px 0}code,h3{font-family:ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',"
	"monospace}code{font-size:13px}\n"
	".soft,footer,summary,thead th,dt{color:var(--soft)}small,footer{font-size:13px}\n"
	"footer{margin-top:20px}summary{cursor:pointer;font-size:13px;margin-top:10px}\n"
	"section,.tile,.gaps,.alert{background:var(--card);border:1px solid var(--rule);"
	"border-radius:8px}\n"
	"section{margin-top:16px;padding:20px 24px}\n"
	".gaps,.alert{margin-top:16px;padding:10px 16px;border-left:4px solid var(--suspect)}\n"
	".alert{border-left-color:var(--bad)}.alert+.alert{margin-top:6px}\n"
	".unverified{--tone:var(--unverified)}.level,.note{--tone:var(--level)}\n"
	".shares{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(400px,100%),1fr));"
	"gap:0 40px}\n"
	".share,.drop{margin-top:16px;padding-top:16px;border-top:1px solid var(--rule)}\n"
	".share h3{font-family:inherit}.share h3::first-letter{text-transform:uppercase}\n"
	".share .bars{height:100px}.drop{break-inside:avoid}.n.mean{white-space:normal}\n"
	".tiles{display:grid;grid-template-columns:repeat(auto-fit,minmax(150px,1fr));gap:12px;"
	"margin-top:20px}\n"
	".tile{padding:12px 16px}.tile b{display:block;font-size:26px;line-height:1.3}\n"
	".clean{--tone:var(--clean)}.suspect,.warning{--tone:var(--suspect)}\n"
	".bad,.error,.dropped{--tone:var(--bad)}.failed{--tone:var(--failed)}\n"
	".key::before{content:'';display:inline-block;width:10px;height:10px;margin-right:6px;"
	"border-radius:2px;background:var(--tone,var(--soft))}\n"
	".legend{display:flex;flex-wrap:wrap;gap:4px 16px;margin-top:10px;font-size:13px}\n"
	".chart{display:grid;grid-template-columns:auto minmax(0,1fr);gap:4px 8px;margin-top:22px;"
	"font-size:12px;color:var(--soft);white-space:nowrap}\n"
	".scale{display:flex;flex-direction:column;justify-content:space-between;text-align:right;"
	"margin:-9px 0}\n"
	".bars{display:flex;gap:.25%;height:200px;border-bottom:1px solid var(--soft);"
	"background:linear-gradient(var(--rule) 1px,transparent 1px) 0 0/100% 50%}\n"
	".bars div{flex:1;display:flex;flex-direction:column-reverse}\n"
	".bars i{flex:none;min-height:1px;background:var(--tone,var(--soft))}\n"
	".dates{grid-column:2;display:flex;justify-content:space-between;gap:8px}\n"
	".check{display:grid;grid-template-columns:minmax(0,1fr) 280px;gap:8px "
	"32px;margin-top:16px;"
	"padding-top:16px;border-top:1px solid var(--rule);break-inside:avoid}\n"
	".check h3{display:inline;margin-right:12px}.check .bars{height:56px;margin-top:4px;"
	"background:var(--well)}\n"
	".side{display:grid;grid-template-columns:minmax(0,1fr) 26% 60px;gap:0 12px;"
	"align-items:center;margin-top:8px}\n"
	".side>b{text-align:right}.side small{display:block}\n"
	".meter{height:10px;border-radius:5px;background:var(--well);overflow:hidden}\n"
	".meter i{display:block;height:100%;background:var(--tone,var(--soft))}\n"
	"dl{grid-column:1/-1;display:grid;grid-template-columns:72px minmax(0,1fr);gap:2px 8px;"
	"margin:4px 0 0;font-size:14px}dd{margin:0}\n"
	".scroll{overflow-x:auto;margin-top:10px}\n"
	"table{width:100%;border-collapse:collapse;font-size:14px}\n"
	"th,td{padding:6px 10px;text-align:left;font-weight:400;vertical-align:top;"
	"border-bottom:1px solid var(--rule)}\n"
	"thead th{font-size:13px;vertical-align:bottom;overflow-wrap:normal}\n"
	".n{width:1%;text-align:right;white-space:nowrap}.whole{white-space:nowrap}\n"
	".wide,.heat tbody th{min-width:170px}.heat .cell{min-width:60px;padding:6px "
	"4px;text-align:center}\n"
	".heat td.cell{border:2px solid var(--card);vertical-align:middle;white-space:nowrap}\n"
	".heat th:first-child{position:sticky;left:0;background:var(--card)}\n"
	".heat tbody>tr>*{vertical-align:middle}.check>div:only-of-type{grid-column:1/-1}\n"
	".h0{background:var(--well);color:var(--soft)}.h1{background:var(--h1)}"
	".h2{background:var(--h2)}.h3{background:var(--h3)}\n"
	".h4{background:var(--h4);color:#fff}.h5{background:var(--h5);color:#fff}\n"
	".swatch{padding:1px 8px;border-radius:3px}\n"
	"@media (max-width:720px){body{padding:16px 10px}section{padding:16px 14px}"
	".check{grid-template-columns:minmax(0,1fr)}.dates .middle{display:none}}\n";

void markup_add(struct markup *page, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *html = g_markup_vprintf_escaped(format, arguments);
	va_end(arguments);
	g_string_append(page->html, html);
}

void markup_add_more(struct markup *page, uint64_t count)
{
	const char *more = wording_more(page->strings, count, page->top);

	if (more)
		markup_add(page, "<p class=\"soft more\"><small>%s</small></p>\n", more);
}
