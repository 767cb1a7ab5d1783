import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Button, Check, Placeholder } from '../../ui/parts.js';
import { get, type Polled } from './api.js';
import { More } from './more.js';
import type { InboxItem, InboxView, SchemaView } from './protocol.js';
import { RequestCard } from './request-card.js';
import { DenyDialog, EditDialog, type Reply } from './request-dialogs.js';
import { useRequests } from './requests.js';

type Opened = SchemaView & { dialog: 'deny' | 'edit'; item: InboxItem };

export function Inbox({ polled }: { polled: Polled<InboxView> }): VNode {
  const view = polled.view!;
  const { requests, decide, clear } = useRequests(view, polled.refresh);
  const [picked, setPicked] = useState<string[]>([]);
  const [opened, setOpened] = useState<Opened>();
  const approvable = requests.filter(({ mayApprove }) => mayApprove).map(({ item }) => item.id);
  const selected = approvable.filter((id) => picked.includes(id));

  async function open(dialog: Opened['dialog'], item: InboxItem): Promise<void> {
    // Without a schema, the arguments are edited as JSON.
    const found =
      dialog === 'edit' && (await get<SchemaView>('schema', { id: item.id }).catch(() => ({})));
    setOpened({ dialog, item, ...found });
  }
  function approveSelected(): void {
    setPicked([]);
    void decide(selected, { approve: true });
  }
  const dialogProps = opened && {
    item: opened.item,
    decide: (reply: Reply) => decide([opened.item.id], reply),
    onClose: () => setOpened(undefined),
  };
  return (
    <>
      <div class="toolbar" hidden={requests.length === 0}>
        <Check
          checked={selected.length > 0 && selected.length === approvable.length}
          disabled={approvable.length === 0}
          onChange={(isChecked) => setPicked(isChecked ? approvable : [])}
        >
          Select all
        </Check>
        <Button
          class="quiet end"
          aria-disabled={!requests.some(({ fate }) => fate)}
          onClick={clear}
        >
          Clear finished
        </Button>
        <Button
          class="primary several"
          data-acts
          aria-disabled={selected.length === 0}
          onClick={approveSelected}
        >
          Approve {selected.length}
        </Button>
      </div>
      {requests.length === 0 && (
        <Placeholder title="Nothing is waiting for you">
          New requests appear here by themselves.
        </Placeholder>
      )}
      {requests.map((request) => {
        const { item } = request;
        return (
          <RequestCard
            key={item.id}
            request={request}
            me={view.me.id}
            now={view.now}
            isSelected={selected.includes(item.id)}
            onSelect={(isOn) =>
              setPicked(isOn ? [...picked, item.id] : picked.filter((id) => id !== item.id))
            }
            onApprove={() => void decide([item.id], { approve: true })}
            onOpen={(dialog) => void open(dialog, item)}
          />
        );
      })}
      <More polled={polled} />
      {opened?.dialog === 'deny' && <DenyDialog {...dialogProps!} />}
      {opened?.dialog === 'edit' && <EditDialog {...dialogProps!} schema={opened.schema} />}
    </>
  );
}
