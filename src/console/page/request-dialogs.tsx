import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { formHolds, FormEditor, JsonEditor, type Draft } from '../../ui/argument-editor.js';
import type { Schema } from '../../ui/views.js';
import { Dialog, TextField } from './dialog.js';
import type { InboxItem } from './protocol.js';
import { inWords, nameOf } from './words.js';

export interface Reply {
  approve: boolean;
  reason?: string | undefined;
  arguments?: string | undefined;
}

interface Props {
  item: InboxItem;
  /** It returns why the answer wasn't taken, if the request still waits. */
  decide: (reply: Reply) => Promise<string | undefined>;
  onClose: () => void;
}

export function DenyDialog({ item, decide, onClose }: Props): VNode {
  return (
    <Dialog
      title={`Deny “${inWords(item.tool)}” for ${nameOf(item.asker)}?`}
      action="Deny request"
      onSubmit={({ reason }) => decide({ approve: false, reason })}
      onClose={onClose}
    >
      <TextField name="reason" label="Reason" />
      <p class="help">
        One denial ends the request. The assistant may pass your reason on to the user.
      </p>
    </Dialog>
  );
}

export function EditDialog(props: Props & { schema: Schema | undefined }): VNode {
  const { item, schema, decide, onClose } = props;
  const asked = { text: item.arguments };
  const [draft, setDraft] = useState<Draft>(asked);
  const isChanged = draft.text !== asked.text;
  return (
    <Dialog
      title={`Edit “${inWords(item.tool)}” for ${nameOf(item.asker)}`}
      action="Approve changes"
      onSubmit={async () =>
        isChanged
          ? decide({ approve: true, arguments: draft.text })
          : 'You haven’t changed anything.'
      }
      onClose={onClose}
    >
      {schema && formHolds(schema, asked) ? (
        <FormEditor name={item.tool} schema={schema} draft={draft} onChange={setDraft} />
      ) : (
        <JsonEditor schema={{}} draft={draft} onChange={setDraft} />
      )}
      <p class="help">
        Your changes are checked again.
        {item.approvers && ' They make a new request, so other people’s approvals no longer count.'}
      </p>
    </Dialog>
  );
}
