// The messages of page.proto and its imports as JSON, as far as the page reads them.
// A field at its default is absent, and an int64 is a string.

/** @typedef {number | "NaN" | "Infinity" | "-Infinity"} Real */
/** @typedef {{message?: string}} Failure */

/**
 * @typedef {object} AgentInfo
 * @property {string} name
 * @property {string} [algorithm]
 * @property {string} [envId]
 * @property {string} [transitions]
 * @property {string} [loggedSteps]
 * @property {string} [episodes]
 * @property {string} [updates]
 * @property {string} [parameters]
 * @property {string} [policyVersion]
 * @property {number} [lanes]
 * @property {Real} [episodeReturn]
 * @property {Real} [bestReturn]
 * @property {Record<string, Real>} [statistics]
 * @property {Failure} [failure]
 */

/**
 * @typedef {object} Run
 * @property {string} state
 * @property {string} [steps]
 * @property {string} [maxSteps]
 * @property {number} [seconds]
 * @property {number} [maxSeconds]
 * @property {number} [passMark]
 * @property {boolean} [solved]
 * @property {{episodes?: number, meanReturn?: Real, standardError?: Real}} [evaluation]
 * @property {Failure} [error]
 */

/** @typedef {{agent: AgentInfo, run?: Run, loaded?: boolean}} Entry */
/** @typedef {{entries?: Entry[], omitted?: number}} PageAgents */

/**
 * @typedef {object} PageAgent
 * @property {Record<string, unknown>} [settings]
 * @property {boolean} [hasEpisode]
 * @property {boolean} [hasMap]
 * @property {boolean} [hasBoard]
 * @property {boolean} [hasRatings]
 */

/** @typedef {{steps: number[], values: number[]}} Series */
/** @typedef {{series?: Record<string, Series>, clock: Partial<Series>}} PageCurves */

/** @typedef {{kind: string, color: string, points: number[], size?: number, text?: string}} Shape */
/** @typedef {{action?: number, points: number[]}} Target */
/** @typedef {{width: number, height: number, shapes?: Shape[], targets?: Target[]}} Picture */
/** @typedef {{keptShapes?: number, picture: Picture, earned?: Real}} Frame */
/** @typedef {{frames: Frame[], framesPerSecond?: number, cutShort?: boolean}} PageEpisode */

/**
 * @typedef {object} Axis
 * @property {string} [name]
 * @property {number} points
 * @property {number} [first]
 * @property {number} [last]
 * @property {string[]} [labels]
 * @property {number} [at]
 * @property {boolean} [unbounded]
 */

/** @typedef {{name?: string, down?: number, right?: number}} Action */

/**
 * @typedef {object} PageMap
 * @property {Axis[]} axes
 * @property {number} [x]
 * @property {number} [y]
 * @property {boolean} [turnable]
 * @property {Real[]} [values]
 * @property {Action[]} [actions]
 * @property {number[]} [choices]
 * @property {Real[]} [amounts]
 */

/**
 * @typedef {object} PageBoard
 * @property {Picture} picture
 * @property {number} [mover]
 * @property {{action?: number, name: string}[]} [moves]
 * @property {number} [payoff]
 * @property {string} [lastMove]
 */

/** @typedef {{action?: number, value?: number, proven?: boolean}} SearchResponse */

/**
 * @typedef {object} Rating
 * @property {string} player
 * @property {string} [version]
 * @property {number} [elo]
 * @property {number} [eloLow]
 * @property {number} [eloHigh]
 * @property {string} [games]
 * @property {number} [weight]
 */

/**
 * @typedef {object} Payoff
 * @property {string} player
 * @property {string} opponent
 * @property {string} [games]
 * @property {number} [mean]
 * @property {number} [standardError]
 */

/** @typedef {{ratings?: Rating[], payoffs?: Payoff[]}} GetRatingsResponse */

/**
 * @typedef {object} Routes
 * @property {PageAgents} agents
 * @property {PageAgent} agent
 * @property {PageCurves} curves
 * @property {GetRatingsResponse} ratings
 * @property {PageMap} map
 * @property {PageEpisode} episode
 * @property {PageBoard} board
 * @property {SearchResponse} move
 */

export {};
