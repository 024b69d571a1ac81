"""What the page adds to the timeline's style sheet."""

STYLE = """
body { max-width: 1180px; max-height: none; margin: 0 auto; }
main { gap: 14px; }
h2 { margin: 0; font-size: 14px; }
h3 { margin: 14px 0 4px; font-size: 13px; }
section, .warning {
  min-width: 0;
  padding: 12px 16px;
  border: 1px solid var(--rule);
  border-radius: 8px;
  background: var(--card);
  overflow-wrap: anywhere;
}
.warning { border-left: 3px solid var(--approval); }
.warning.grave { border-left-color: var(--bad); }
.warning p { margin: 2px 0 0; }
.alarming { color: var(--bad); font-weight: 700; }

.c0 { --hue: var(--model); }
.c1 { --hue: var(--fault); --dashes: 7 3; }
.c2 { --hue: var(--tool); --dashes: 2 3; }
.c3 { --hue: var(--cancel); --dashes: 9 3 2 3; }
.c4 { --hue: var(--frozen); --dashes: 13 3; }
.c5 { --hue: var(--run); --dashes: 4 4; }

.scroller { overflow-x: auto; }
table { width: 100%; margin-top: 8px; border-collapse: collapse; }
th, td { padding: 4px 0 4px 16px; white-space: nowrap; font-variant-numeric: tabular-nums; }
th:first-child, td:first-child { padding-left: 0; }
tr:not(.continued) td { border-top: 1px solid var(--rule); }
.group { font-weight: 600; }
.label { text-align: left; white-space: normal; overflow-wrap: normal; }
.figure { text-align: right; }
.key { margin-right: 6px; }
.bar { margin-left: 8px; fill: var(--hue); }
.track { fill: var(--rule); }

.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(300px, 1fr)); gap: 14px; }
.charts section > svg { display: block; width: 100%; max-width: 420px; margin-top: 6px; }
.legend { gap: 2px 14px; }
.legend li { gap: 0; }
.curve { fill: none; stroke: var(--hue); stroke-width: 2; stroke-dasharray: var(--dashes, none); }
.grid { stroke: var(--rule); }
.tick { color: var(--faint); font-size: 10.5px; }

.edge { fill: none; stroke: var(--guide); stroke-width: 1.5; }
.call { stroke-dasharray: 4 3; }
.arrow { fill: var(--guide); }
.box { fill: var(--card); stroke: var(--guide); }
.heat { fill: var(--hue); }
.step { font-weight: 600; }
"""
