/** A write was refused because the database takes none, as a standby does. */
export class ReadOnlyStore extends Error {}
