const TOOLSET = `import { MaxLength } from 'class-validator';
import { Param, State, Tool, ToolError, Toolset } from 'decotool';

/** What one session remembers. A call that fails leaves it unchanged. */
class Notebook {
  notes: string[] = [];
}

// The name is the key that the state is stored under.
@Toolset({ name: 'notes' })
export class NoteTools {
  /**
   * Remember a note for later.
   * @param text What to remember.
   */
  @Tool()
  add_note(@Param(MaxLength(200)) text: string, @State() notebook: Notebook): string {
    if (notebook.notes.includes(text)) {
      throw new ToolError('DUPLICATE', 'That note is already there.');
    }
    notebook.notes.push(text);
    return \`Saved note \${notebook.notes.length}.\`;
  }

  /** List the notes, oldest first. */
  @Tool({ effect: 'read' })
  list_notes(@State() notebook: Notebook): string[] {
    return notebook.notes;
  }
}
`;

const CONFIG = `import { defineConfig } from 'decotool';

export default defineConfig({
  toolsets: ['./toolsets'],
  agent: { instructions: "You keep the user's notes. Be brief." },
});
`;

const TSCONFIG = `{
  "compilerOptions": {
    "target": "es2022",
    "module": "preserve",
    "strict": true,
    "experimentalDecorators": true,
    "emitDecoratorMetadata": true,
    "skipLibCheck": true,
    "noEmit": true
  },
  "include": ["*.ts", "toolsets", "config"]
}
`;

/** What `decotool init` writes, by path. */
export const STARTER_FILES: Readonly<Record<string, string>> = {
  'toolsets/notes.ts': TOOLSET,
  'config/decotool.config.ts': CONFIG,
  'tsconfig.json': TSCONFIG,
};
