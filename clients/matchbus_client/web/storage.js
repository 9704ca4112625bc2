/** The browser's storage. Where the player has blocked it, nothing outlasts the page. */

/** @param {() => Storage} open @returns {Pick<Storage, "getItem" | "setItem" | "removeItem">} */
function storage(open) {
  try {
    return open();
  } catch {
    return { getItem: () => null, setItem() {}, removeItem() {} };
  }
}

export const browserStorage = storage(() => localStorage);
export const tabStorage = storage(() => sessionStorage);
