import type { SyntheticEvent } from 'react';

interface Field {
  type?: string;
  description?: string;
  enum?: (string | number)[];
}

/** What the handler sends with a question. */
export interface Question {
  id: string;
  question: string;
  schema: { properties?: Record<string, Field>; required?: string[] };
  refusal?: string;
}

interface Props {
  question: Question;
  disabled: boolean;
  answer: (value: object) => unknown;
}

/** A field for each property of a flat schema. The server turns their text into numbers and booleans. */
export function QuestionForm({ question: { question, schema, refusal }, disabled, answer }: Props) {
  function submit(event: SyntheticEvent<HTMLFormElement>) {
    event.preventDefault();
    const filled = [...new FormData(event.currentTarget)].filter(([, value]) => value !== '');
    answer(Object.fromEntries(filled));
  }

  return (
    <form onSubmit={submit}>
      <fieldset disabled={disabled}>
        <legend>{question}</legend>
        {refusal && <p role="alert">{refusal}</p>}
        {Object.entries(schema.properties ?? {}).map(([name, field]) => {
          const choices = field.type === 'boolean' ? ['true', 'false'] : field.enum;
          const props = { name, required: schema.required?.includes(name) };
          return (
            <p key={name}>
              <label>
                {field.description ?? name}{' '}
                {choices ? (
                  <select {...props}>
                    {['', ...choices].map((choice) => (
                      <option key={choice}>{choice}</option>
                    ))}
                  </select>
                ) : (
                  <input {...props} />
                )}
              </label>
            </p>
          );
        })}
        <p>
          <button className="primary">Answer</button>
        </p>
      </fieldset>
    </form>
  );
}
