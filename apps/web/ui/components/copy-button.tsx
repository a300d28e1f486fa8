import { useEffect } from 'preact/hooks';
import { t } from '../i18n/index.ts';
import { useRequest } from '../service/use-request.ts';

const FEEDBACK_MS = 1500;

interface CopyButtonProps {
  text: string;
  label?: string;
  getContent: () => string | Promise<string>;
}

export function CopyButton({ text, label = text, getContent }: CopyButtonProps) {
  const { result: isCopied, error, start, cancel } = useRequest<boolean>();
  useEffect(() => {
    if (!isCopied && !error) return;
    const timer = setTimeout(() => (error ? cancel() : start(() => Promise.resolve(false))), FEEDBACK_MS);
    return () => clearTimeout(timer);
  }, [isCopied, error]);

  const copy = async () => {
    const content = await getContent();
    try {
      await navigator.clipboard.writeText(content);
      return true;
    } catch {
      // Browsers give no clipboard to a page on plain HTTP beyond localhost.
      prompt(label, content);
      return false;
    }
  };
  const feedback = error ? t().notCopied : isCopied ? t().copied : undefined;
  return (
    <button type="button" aria-label={feedback ?? label} title={label} onClick={() => start(copy)}>
      {feedback ?? text}
    </button>
  );
}
