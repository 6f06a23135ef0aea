// Builds elements. Strings always become text nodes, never markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string | boolean | ((event: any) => void)>} attributes
 *     A string is the class. A function listens to the event of that name.
 * @param {(Child | Child[])[]} contents
 */
export function element(tag, attributes, ...contents) {
	const node = document.createElement(tag);
	const entries = Object.entries(typeof attributes === "string" ? { class: attributes } : attributes);
	for (const [name, value] of entries) {
		if (typeof value === "function")
			node.addEventListener(name, value);
		else if (value)
			node.setAttribute(name, value === true ? "" : value);
	}
	fill(node, contents.flat());
	return node;
}

/**
 * If an element with an id had the focus, the one that takes its place gets it.
 * @param {Element} node
 * @param {Child[]} contents
 */
export function fill(node, contents) {
	const focused = node.isConnected && node.contains(document.activeElement) && document.activeElement?.id;
	node.replaceChildren();
	for (const child of contents)
		if (child)
			node.append(child);
	if (focused)
		document.getElementById(focused)?.focus({ preventScroll: true });
}

/**
 * @param {string} text
 * @param {string} title
 * @param {() => void} click
 */
export function button(text, title, click) {
	return element("button", { type: "button", title, click }, text);
}

/**
 * @param {string} placeholder
 * @param {string} value
 * @param {(text: string) => void} onChange
 */
export function searchBox(placeholder, value, onChange) {
	const box = element("input", { type: "search", placeholder, "aria-label": placeholder, value });
	box.addEventListener("input", () => onChange(box.value));
	return box;
}

/**
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {string} current
 * @param {(value: string) => void} onChange
 */
export function menu(label, options, current, onChange) {
	const select = element("select", { id: label.toLowerCase().replace(/ /g, "-"), "aria-label": label },
		options.map(([value, text]) => element("option", { value, selected: value === current }, text)));
	select.addEventListener("change", () => onChange(select.value));
	return select;
}

/**
 * Shows the first items of a long list, and a button for more.
 * @template Item
 * @param {Item[]} items
 * @param {number} step
 * @param {(item: Item) => Child} draw
 * @returns {Child[]}
 */
export function paged(items, step, draw) {
	const rest = items.slice(step);
	const more = button(`Show more (${rest.length} left)`, "", () => {
		const page = element("div", "", paged(rest, step, draw));
		more.replaceWith(...page.childNodes);
	});
	return [...items.slice(0, step).map(draw), rest.length > 0 && more];
}
