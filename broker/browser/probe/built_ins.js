// A form's controls shadow the form's own members: with `<input name="style">`, `form.style` is that input (DOM
// clobbering). No other element does this, and in an isolated world the document does not either.

/**
 * Returns a name such as "HTMLFormElement". Unlike `instanceof`, it works for the nodes of any frame.
 * @param {any} node
 * @returns {string | undefined}
 */
function getInterfaceName(node) {
  return node?.[Symbol.toStringTag];
}

/**
 * Returns `node` or, for a form, a view of its built-in members. The view is not a node: do not store it or pass it on.
 * @template Type
 * @param {Type} node
 * @returns {Type}
 */
function getBuiltIns(node) {
  if (getInterfaceName(node) !== "HTMLFormElement") return node;
  const prototype = Object.getPrototypeOf(node);
  return new Proxy(Object.create(null), {
    get(_, name) {
      const member = Reflect.get(prototype, name, node);
      return typeof member === "function" ? member.bind(node) : member;
    },
    set: (_, name, value) => Reflect.set(prototype, name, value, node),
  });
}
