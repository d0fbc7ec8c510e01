"use strict";
const MIN_PANEL_WIDTH = 230;
const PANEL_GAP = 76;
const NARROW = 520;

// Stacks the panels of a grid that would be too narrow, and makes room on a phone.
function fitLayout(layout, width) {
  const fitting = Math.max(1, Math.floor(width / MIN_PANEL_WIDTH));
  const { grid } = layout;
  if (grid && grid.columns > fitting) {
    const panels = Object.keys(layout).filter((key) => key.startsWith("xaxis")).length;
    const height = Math.min(layout.height / grid.rows, 280);
    const rows = Math.ceil(panels / fitting);
    Object.assign(grid, { columns: fitting, rows, ygap: PANEL_GAP / height });
    layout.height = height * rows + 40;
  }
  if (width < NARROW && !layout.margin) {
    layout.margin = { l: 46, r: 12, t: 40, b: layout.updatemenus ? 76 : 48 };
    // The buttons would cover the legend, and a finger that drags is meant to scroll the page.
    for (const menu of layout.updatemenus ?? []) Object.assign(menu, { y: 0, yanchor: "top", pad: { t: 46 } });
    layout.dragmode = false;
    if (!grid) layout.height = Math.min(layout.height, layout.updatemenus ? 410 : 380);
  }
}

// Draws a figure, or redraws it. A trace whose `customdata` are trials gets their hover texts.
function drawFigure(plot, data, layout, hovers) {
  for (const trace of data) {
    if (trace.customdata) trace.hovertext ??= trace.customdata.map((number) => hovers[number]);
  }
  fitLayout(layout, plot.clientWidth);
  plot.style.height = `${layout.height}px`;
  const config = {
    responsive: true,
    displaylogo: false,
    showSendToCloud: false,
    scrollZoom: false,
    modeBarButtonsToRemove: ["select2d", "lasso2d", "zoomIn2d", "zoomOut2d"],
    toImageButtonOptions: { filename: plot.id, scale: 2 },
  };
  return Plotly.react(plot, data, layout, config).catch(console.error);
}
