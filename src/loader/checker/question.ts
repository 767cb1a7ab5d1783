import type { TypeShape } from '../../core/signature.js';
import type { FieldNotes } from '../signatures/field-notes.js';

/** What compiled code carries, so that the checker can be asked once a tool needs the type. */
export interface Question {
  /** The place of a parameter's, field's or method's name. A line counts from 1, a column from 0. */
  file: string;
  line: number;
  column: number;
  /** The first part that the loader's own reader couldn't read. */
  unread: { text: string; reason: string };
  /** The project's classes that the type may hold. The checker knows only their names and files. */
  classes: { file: string; shape: TypeShape & { kind: 'class' } }[];
  notes?: FieldNotes;
}
