/** Chat templates: a model's own Jinja program that turns a conversation into its prompt. */
package trellis.text.chat;
