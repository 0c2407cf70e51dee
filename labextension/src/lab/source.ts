/** What the page needs to know of a cell's text. The kernel reads everything else. */

export const isGrok = (source: string): boolean => /^\s*%%grok(?!\S)/.test(source);

export const mentionsUs = (source: string): boolean => /xaiws_jupyter|%grok/.test(source);

/** Where a notebook's metadata holds the side panel's chat. */
export const PANEL_KEY = "xaiws_panel";
